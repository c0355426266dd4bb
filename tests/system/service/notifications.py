"""Stands where systemd would: prints what is sent to the socket `notify`, a message to a line."""
import socket

listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind("notify")
while True:
    print(listener.recv(4096).decode().replace("\n", " "), flush=True)
