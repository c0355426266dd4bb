#!/usr/bin/python3
"""Writes the configuration of a ClickHouse cluster named fleet, on free loopback ports.

Usage: shards.py FOLDER COUNT. Shard N is then started with
`clickhouse-server --config-file FOLDER/shardN/config.xml`, and FOLDER/shardN/url has its address.
"""
import contextlib
import itertools
import os
import socket
import sys
from pathlib import Path

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/log</log></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http}</http_port>
  <tcp_port>{tcp}</tcp_port>
  <path>{folder}/data/</path>
  <users_config>{folder}/config.xml</users_config>
  <mark_cache_size>5368709120</mark_cache_size>
  <timezone>UTC</timezone>
  <remote_servers><fleet>{shards}</fleet></remote_servers>
  <profiles><default/><reader><readonly>1</readonly></reader></profiles>
  <quotas><default/></quotas>
  <users>{users}</users>
</yandex>
"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{tcp}</port></replica></shard>"
USER = ("<{0}><password>{1}</password><profile>{2}</profile><quota>default</quota>"
        "<networks><ip>127.0.0.1</ip></networks></{0}>")
USERS = [("default", "", "default"), ("shipper", "open: sesame", "default"),
         ("reader", "", "reader")]


def free_ports(count: int) -> list[int]:
    """They lie below those that the kernel hands out, so they stay free while a shard is down."""
    ports: list[int] = []
    for number in itertools.count(os.getpid() * 4):
        port = 10000 + number % 22000
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.append(port)
        if len(ports) == count:
            break
    return ports


def configure(root: Path, count: int) -> list[Path]:
    ports = free_ports(2 * count)
    shards = "".join(SHARD.format(tcp=tcp) for tcp in ports[1::2])
    users = "".join(USER.format(*user) for user in USERS)
    folders = [root.resolve() / f"shard{number}" for number in range(count)]
    for folder, http, tcp in zip(folders, ports[::2], ports[1::2]):
        folder.mkdir()
        (folder / "url").write_text(f"http://127.0.0.1:{http}")
        (folder / "config.xml").write_text(
            CONFIG.format(folder=folder, http=http, tcp=tcp, shards=shards, users=users))
    return folders


if __name__ == "__main__":
    configure(Path(sys.argv[1]), int(sys.argv[2]))
