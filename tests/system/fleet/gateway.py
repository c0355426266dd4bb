#!/usr/bin/python3
"""Stands between profctl and ClickHouse: gateway.py SERVER_URL [CERTIFICATE KEY].

It writes its port to gateway.port, and each statement that it sees to gateway.log. While the file
gateway.fault exists, it spoils inserts into the table that the file names, in the way that it says:
`refuse` stores nothing, `half` stores half of the rows (which must be of one size), and `forget`
stores all. Each then fails, and adds a line to gateway.faults.

While the file gateway.async exists, it acts as a newer server that buffers inserts of summaries and
then crashes: it acknowledges them and stores nothing, unless wait_for_async_insert is 1.

While the file gateway.unalterable exists, it refuses to alter a table.

It also works as a proxy, for any host's name. Under /redirect it sends the client to SERVER_URL,
and under /quote it refuses the request and quotes its login.
"""
import base64
import http.client
import re
import ssl
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

WAIT = "wait_for_async_insert"


class Gateway(BaseHTTPRequestHandler):
    def forward(self, body: bytes) -> tuple[int, bytes]:
        server = http.client.HTTPConnection(urlsplit(sys.argv[1]).netloc, timeout=100)
        query = urlsplit(self.path).query
        if Path("gateway.async").exists():
            query = re.sub(rf"{WAIT}=\d&?", "", query).replace(WAIT, "max_threads")
        server.request("POST", "/?" + query, body,
                       dict(self.headers) | {"Content-Length": str(len(body))})
        reply = server.getresponse()
        return reply.status, reply.read()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        parameters = parse_qs(urlsplit(self.path).query)
        statement = parameters.get("query", [""])[0] or body.decode()
        with open("gateway.log", "a") as log:
            print(statement, file=log)
        try:
            how, table = Path("gateway.fault").read_text().split()
        except (OSError, ValueError):
            how, table = "", ""
        if self.path.startswith("/redirect"):
            status, reply = 307, b"moved"
        elif self.path.startswith("/quote"):
            login = self.headers["Authorization"].split()[1].encode()
            status, reply = 403, b"not for %s (%s)" % (login, base64.b64decode(login))
        elif (Path("gateway.async").exists() and statement.startswith("INSERT INTO profd_windows ")
              and parameters.get(WAIT, ["0"])[-1] != "1"):
            status, reply = 200, b""
        elif statement.startswith("ALTER ") and Path("gateway.unalterable").exists():
            status, reply = 403, b"not enough privileges"
        elif how and statement.startswith(f"INSERT INTO {table} "):
            if how != "refuse":
                self.forward(body[:len(body) // 2] if how == "half" else body)
            with open("gateway.faults", "a") as log:
                print(how, file=log)
            status, reply = 502, b"the gateway lost its way"
        else:
            status, reply = self.forward(body)
        self.send_response(status)
        if status == 307:
            self.send_header("Location", f"{sys.argv[1]}/?{urlsplit(self.path).query}")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


listener = HTTPServer(("127.0.0.1", 0), Gateway)
if len(sys.argv) > 2:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2], sys.argv[3])
    listener.socket = context.wrap_socket(listener.socket, server_side=True)
Path("gateway.port").write_text(str(listener.server_port))
listener.serve_forever()
