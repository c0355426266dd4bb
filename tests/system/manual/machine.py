"""A private machine for the examples: profd is installed, and what they name is there.

It needs namespaces of its own for mounts, pids and the network. Only /run, /tmp and /etc can be
written, and they are in memory. The only network is loopback. So an example's paths, ports, pids
and hosts are taken as written, and none is the real machine's.
"""
import contextlib
import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Callable, Iterator

HERE = Path(__file__).resolve().parent
CLICKHOUSE = Path("/usr/sbin/clickhouse-server")
HOSTS = "localhost HOST clickhouse"
SERVICE = "profd --dir /run/profd --db service.db --ready-fd 1"
SERVER_PID = 1234
TIMEOUT_S = 120
SIOCSIFFLAGS, IFF_UP = 0x8914, 1

PROPS = r"""
mkdir old new build
for name in game server a.out program unedited-program plain-build; do
    ln -s /run/bin/actor $name
done
benchmark() {
    printf '#!/bin/sh\nexec exact-zones solve:a.c:17:200:%s draw:a.c:27:200:3000000 %s\n' \
        $2 physics:a.c:5:200:4000000 >$1
    chmod +x $1
}
benchmark benchmark 1000000; benchmark old/benchmark 1000000; benchmark new/benchmark 1200000
profctl record -o game.profd -- ./game
profctl record -o build/demo.profd --functions -- duktape-plain /run/bin/demo.js 30
profctl record --repeat 3 -o base.profd -- ./benchmark
cp base.profd old.profd; cp base.profd new.profd
profctl export --db game.profd --format spall -o game.spall
profctl export --db game.profd --format chrome --since 10s -o trace.json
cp trace.json build/main.cpp.json
echo 'void leaf(void) {} int main(void) { leaf(); }' >app.c
"""
HISTORY = """
profctl record --repeat 12 -- ./benchmark
profctl record -- ./benchmark
profctl watch --zone tx_slot --over 500us
"""


def wait_until(what: str, is_done: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.02)


def shell(script: str) -> str:
    done = subprocess.run(["bash", "-ec", script], stdin=subprocess.DEVNULL, timeout=TIMEOUT_S,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(f"status {done.returncode} from: {script}\n{done.stdout}")
    return done.stdout.strip()


def isolate(source: Path, build: Path) -> None:
    assert os.getpid() == 1, "this would mount over the real machine's folders"
    shell(f"""
        mount -t tmpfs none /run
        mkdir /run/etc /run/home
        meson install -C '{build}' --no-rebuild --quiet --destdir /run/tree
        sed -i 's|^prefix=/|prefix=/run/tree/|' $(find /run/tree -name '*.pc')
        cp -r '{HERE}/stand-ins' /run/bin
        cp '{build}'/tests/{{system/manual/actor,programs/compare/exact-zones}} /run/bin
        cp '{build}/tests/programs/sampling/duktape-plain' /run/bin
        cp '{source}/tests/programs/duktape/demo.js' /run/bin
        cp '{source}'/tests/system/{{export/tracy_viewer,fleet/shards}}.py /run/bin
        ln -s "$(dpkg -L libdevel-nytprof-perl | grep -m1 /flamegraph.pl)" /run/flamegraph.pl || :
        mount --rbind /etc /run/etc
        mount -o remount,bind,ro /run/etc
        mount -t tmpfs none /etc
        ln -s /run/etc/* /etc
        rm -f /etc/hosts /etc/profd
        echo 127.0.0.1 {HOSTS} >/etc/hosts
        install -Dt /etc/profd '{source}/systemd/profd.conf'
        mount -t tmpfs none /tmp
        mount -o remount,bind,ro /""")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    prefix = next(Path("/run/tree").rglob("bin/profctl")).parents[1]
    libdir = next(prefix.rglob("libprofclient.so")).parent
    os.environ.clear()
    os.environ.update(
        PATH=f"/run/bin:{prefix}/bin:/usr/bin:/bin", HOME="/run/home", XDG_RUNTIME_DIR="/run/home",
        LANG="C.UTF-8", COLUMNS="250", PKG_CONFIG_PATH=f"{libdir}/pkgconfig",
        LD_LIBRARY_PATH=str(libdir), CMAKE_PREFIX_PATH=str(prefix))


@contextlib.contextmanager
def held(line: str) -> Iterator[Callable[[], None]]:
    """Gives a helper its pid, and yields the call that starts it and waits until it is ready."""
    with subprocess.Popen(["sh", "-c", f"read -r _ && exec {line}"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0) as process:
        def start() -> None:
            assert process.stdin and process.stdout
            process.stdin.write(b"\n")
            assert process.stdout.read(5) == b"ready", line
        try:
            yield start
        finally:
            process.terminate()


def make_props() -> None:
    os.mkdir("/run/props")
    os.chdir("/run/props")
    shell(PROPS)
    with held(SERVICE) as start:
        start()
        shell(HISTORY)


@contextlib.contextmanager
def scene() -> Iterator[None]:
    """A fresh folder, the system's daemon with thirteen runs, and `game` and `server` running."""
    os.chdir(shutil.copytree("/run/props", "/run/scene", symlinks=True))
    last_pid = Path("/proc/sys/kernel/ns_last_pid")
    try:
        with held(SERVICE) as start_service, held("env ACTOR_STAYS=1 ./game") as start_game:
            usual = max(int(last_pid.read_text()), 2 * SERVER_PID)
            last_pid.write_text(str(SERVER_PID - 1))
            with held("env ACTOR_STAYS=1 ./server") as start_server:
                last_pid.write_text(str(usual))
                start_service()
                start_game()
                start_server()
                yield
    finally:
        os.chdir("/run")
        shell("rm -rf /run/scene /run/home/* /run/home/.[a-z]*")


class Collector(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()


def start_collector() -> None:
    """Takes whatever is posted to OTLP's usual port."""
    server = HTTPServer(("127.0.0.1", 4318), Collector)
    threading.Thread(target=server.serve_forever, daemon=True).start()


@contextlib.contextmanager
def clickhouse() -> Iterator[None]:
    """A server on ClickHouse's usual port, with two versions of a program on three hosts each."""
    shell("shards.py /run 1; sed -i 's/<http_port>[0-9]*/<http_port>8123/' /run/shard0/config.xml")
    with subprocess.Popen([CLICKHOUSE, "--config-file", "/run/shard0/config.xml"],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until("ClickHouse", lambda: ":1FBB 00000000:0000 0A" in
                       Path("/proc/net/tcp").read_text())
            shell("""for host in 1.3/{a,b,c} 1.4/{d,e,f}; do
                profctl record -o /tmp/${host#*/} --label version=${host%/*} -- /run/props/benchmark
                profctl export --db /tmp/${host#*/} --format clickhouse --host ${host#*/} \
                    --url http://clickhouse:8123
                done""")
            yield
        finally:
            server.send_signal(signal.SIGKILL)
