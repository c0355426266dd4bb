"""An OTLP/HTTP receiver on a loopback port, which reads with OpenTelemetry's own classes."""
import base64
import gzip
import json
import ssl
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def from_json(line: str | bytes) -> Any:
    """OTLP's JSON is protobuf's, except that its ids are hexadecimal."""
    def mend(members: dict[str, Any]) -> dict[str, Any]:
        for key in members.keys() & {"traceId", "spanId", "parentSpanId"}:
            members[key] = base64.b64encode(bytes.fromhex(members[key])).decode()
        return members

    members = json.loads(line, object_hook=mend)
    kind = ExportTraceServiceRequest if "resourceSpans" in members else ExportMetricsServiceRequest
    return json_format.ParseDict(members, kind())


@dataclass
class Reply:
    status: int = 200  # 0 closes the connection without an answer
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Post:
    path: str
    headers: Message
    body: bytes
    time: float


class Handler(BaseHTTPRequestHandler):
    server: "Receiver"

    def decode(self, body: bytes) -> Any:
        if self.headers["Content-Type"] == "application/json":
            return from_json(body)
        assert self.headers["Content-Type"] == "application/x-protobuf"
        kind = ExportMetricsServiceRequest if "metrics" in self.path else ExportTraceServiceRequest
        message = kind.FromString(body)
        size = message.ByteSize()
        message.DiscardUnknownFields()
        assert message.ByteSize() == size, "a field has a wrong number or type"
        return message

    def do_POST(self) -> None:
        receiver = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        receiver.posts.append(Post(self.path, self.headers, body, time.monotonic()))
        reply = receiver.script.pop(0) if receiver.script else receiver.usual
        if len(body) > receiver.limit:
            reply = Reply(413)
        if reply.status == 200:
            receiver.accepted.append(self.decode(body))
        if reply.status:
            self.send_response(reply.status)
            for name, value in (reply.headers | {"Content-Length": str(len(reply.body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


class Receiver(ThreadingHTTPServer):
    """It gives the replies of `script` in turn, and then `usual`."""

    def __init__(self, *script: Reply, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.usual, self.limit = list(script), Reply(), 1 << 20
        self.posts: list[Post] = []
        self.accepted: list[Any] = []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()
