#!/usr/bin/python3
"""Serves a current ClickHouse engine as shard 0: embedded.py LIBCHDB FOLDER.

chDB is that engine as a library, with no server. This gives it the part of ClickHouse's HTTP
interface that profctl uses: a statement, its settings, its rows, and sets that come as files.
There are no accounts, and no other shards.
"""
import ctypes
import email.parser
import email.policy
import re
import sys
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

FOLDER = Path(sys.argv[2]).resolve()
POINTER = ctypes.c_void_p

chdb = ctypes.CDLL(sys.argv[1])
chdb.chdb_connect.restype = ctypes.POINTER(POINTER)
chdb.chdb_query.restype = chdb.chdb_result_buffer.restype = POINTER
chdb.chdb_result_length.restype = ctypes.c_size_t
chdb.chdb_result_error.restype = ctypes.c_char_p
chdb.chdb_set_signal_handlers_enabled(0)
arguments = (ctypes.c_char_p * 2)(b"clickhouse", f"--path={FOLDER}/data".encode())
connection = POINTER(chdb.chdb_connect(len(arguments), arguments)[0])


class Refusal(Exception):
    pass


def query(sql: str) -> bytes:
    result = POINTER(chdb.chdb_query(connection, sql.encode(), b"TabSeparated"))
    error = chdb.chdb_result_error(result)
    rows = ctypes.string_at(chdb.chdb_result_buffer(result), chdb.chdb_result_length(result))
    chdb.chdb_destroy_query_result(result)
    if error:
        raise Refusal(error)
    return rows


def insert(sql: str, rows: bytes) -> None:
    (FOLDER / "rows").write_bytes(rows)
    query(re.sub(r" FORMAT \w+$", rf" FROM INFILE '{FOLDER}/rows'\g<0>", sql))


class Server(BaseHTTPRequestHandler):
    def load_sets(self, body: bytes, parameters: dict[str, str]) -> None:
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + body)
        for part in form.iter_parts():
            name = part.get_filename()
            query(f"DROP TEMPORARY TABLE IF EXISTS {name}")
            query(f"CREATE TEMPORARY TABLE {name} ({parameters.pop(f'{name}_structure')})")
            sql = f"INSERT INTO {name} FORMAT {parameters.pop(f'{name}_format')}"
            if rows := part.get_payload(decode=True):
                insert(sql, rows)

    def execute(self, body: bytes) -> bytes:
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        parameters.pop("wait_end_of_query", None)
        if self.headers["Content-Encoding"] == "deflate":
            body = zlib.decompress(body)
        query(f"USE {parameters.pop('database', 'default')}")
        if self.headers.get_content_maintype() == "multipart":
            self.load_sets(body, parameters)
        sql = parameters.pop("query", None)
        for name, value in parameters.items():
            query(f"SET {name} = {value}")
        if sql and sql.startswith("INSERT"):
            insert(sql, body)
            return b""
        return query(sql or body.decode())

    def answer(self, status: int, reply: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def do_GET(self) -> None:
        self.answer(200, b"Ok.\n")

    def do_POST(self) -> None:
        try:
            self.answer(200, self.execute(self.rfile.read(int(self.headers["Content-Length"]))))
        except Refusal as refusal:
            self.answer(500, refusal.args[0])

    def log_message(self, format: str, *arguments: object) -> None:
        pass


HTTPServer(("127.0.0.1", urlsplit((FOLDER / "url").read_text()).port), Server).serve_forever()
