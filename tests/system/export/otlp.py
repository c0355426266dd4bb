"""Checks `export --format otlp`: otlp.py CHECK, where CHECK is a function that otlp.c names."""
import atexit
import json
import math
import os
import signal
import ssl
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from otlp_receiver import Receiver, Reply, from_json

EXPORT = "profctl export --format otlp"
TRACE = "0123456789abcdef00000000000000aa"
OPTION = "OTEL_EXPORTER_OTLP_"
DELTAS = f"{OPTION}METRICS_TEMPORALITY_PREFERENCE=delta"
BURST = 1600000  # the zones with which `bursts` fills a window


def shell(command: str, status: int = 0) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=100)
    assert done.returncode == status, (command, done.returncode, done.stderr)
    assert "sesame" not in done.stderr, done.stderr
    return done


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def exported(options: str) -> list[Any]:
    return [from_json(line) for line in shell(f"{EXPORT} {options}").stdout.splitlines()]


def spans_of(requests: Iterable[Any]) -> list[Any]:
    return [span for request in requests for group in getattr(request, "resource_spans", [])
            for scope in group.scope_spans for span in scope.spans]


def points_of(requests: Iterable[Any], zone: str | None) -> list[Any]:
    return [point for request in requests for group in getattr(request, "resource_metrics", [])
            for scope in group.scope_metrics for metric in scope.metrics
            for point in metric.exponential_histogram.data_points
            if attributes(point).get("zone") == zone]


def attributes(owner: Any) -> dict[str, Any]:
    pairs = {pair.key: getattr(pair.value, pair.value.WhichOneof("value"))
             for pair in owner.attributes}
    assert len(pairs) == len(owner.attributes), "a key is repeated"
    return pairs


def tree(spans: list[Any], top: Any) -> str:
    """As in `request(db(parse) log)`."""
    inner = sorted(tree(spans, span) for span in spans
                   if (span.trace_id, span.parent_span_id) == (top.trace_id, top.span_id))
    return top.name + (f"({' '.join(inner)})" if inner else "")


def sql(query: str) -> list[Any]:
    rows = json.loads(shell(f'profctl sql --db run.profd --format json "{query}"').stdout)["rows"]
    return [list(row.values())[0] for row in rows]


def check_a_traced_request() -> None:
    before = time.time_ns()
    shell("profctl record -o traced --label version=1.4 -- otlp-requests traced")
    options = "--db traced --zone request --zones --host web1"
    written = exported(options)
    for protocol in "http/protobuf", "http/json":
        receiver = Receiver()
        shell(f"{OPTION}PROTOCOL={protocol} {EXPORT} {options} --url {receiver.url}")
        assert receiver.accepted == written
    resource = attributes(written[0].resource_spans[0].resource)
    assert resource.items() >= {"service.name": "otlp-requests", "host.name": "web1",
                                "version": "1.4"}.items()
    spans = spans_of(written)
    top = spans[0]
    assert tree(spans, top) == "request(db(parse) helper(fetch))" and len(spans) == 5, spans
    assert (top.trace_id.hex(), top.span_id.hex(), top.parent_span_id.hex()) == (
        TRACE, "f0000000000000dd", "00000000000000cc")
    assert (top.trace_state, top.kind) == ("shop=1", top.SPAN_KIND_SERVER)
    assert (top.status.code, top.status.message) == (top.status.STATUS_CODE_ERROR, "no stock")
    assert before < top.start_time_unix_nano < top.end_time_unix_nano < time.time_ns()
    given = {"route": '/"cart"\n\u00e9', "change": -2**63, "share": 0.1, "limit": float("inf"),
             "cached": False, "thread.name": "mine"}
    assert repr({key: attributes(top)[key] for key in given}) == repr(given)
    assert sorted(span.name for span in spans_of(exported("--db traced"))) == [
        "helper", "request", "stranger", "stranger"]


def check_spans() -> None:
    shell("profctl record -o jobs -- otlp-requests jobs")
    spans = spans_of(exported("--db jobs --zone job --zones"))
    trees = {attributes(span)["kind"]: tree(spans, span) for span in spans if span.name == "job"}
    assert trees == {"lone": "job(step)", "first": "job", "second": "job(resumed(step))",
                     "moved": "job"} and len(spans) == 7, trees
    chosen = spans_of(exported("--db jobs --where kind=lone --zones"))
    assert tree(chosen, chosen[0]) == "job(step)" and len(chosen) == 2
    shell("profctl record -o stuck -- otlp-requests stuck")
    spans = spans_of(exported("--db stuck --zone request --zones"))
    assert tree(spans, spans[0]) == "request(db parse)"
    assert attributes(spans[0])["profd.state"] == "open"


def check_ids() -> None:
    parent = "00000000000000cc"
    valid = {f"traceparent 01-{TRACE}-{parent}-00-more": TRACE, f"trace_id {TRACE.upper()}": TRACE,
             f"trace_id {parent}": "0" * 16 + parent}
    malformed = [f"traceparent {header}" for header in (
        f"00-{TRACE}-{parent}-01-more", f"ff-{TRACE}-{parent}-01", f"00-{'0' * 32}-{parent}-01",
        f"00-{TRACE}-{'0' * 16}-01", f"00-{TRACE}-{parent}-0", f"00-{TRACE}_{parent}-01")]
    malformed += [f"trace_id {TRACE[:-1]}g", "trace_id 12", f"span_id {TRACE}"]
    Path("lines").write_text("\n".join([*valid, *malformed]))
    shell("profctl record -o ids -- otlp-requests lines <lines")
    assert [span.trace_id.hex() for span in spans_of(exported("--db ids"))] == [*valid.values()]
    kept = spans_of(exported("--db ids --zone request"))[len(valid):]
    for span, line in zip(kept, malformed, strict=True):
        key, value = line.split()
        assert attributes(span)[key] == value and not span.parent_span_id
    assert f"attribute: {len(malformed)}." in shell(f"{EXPORT} --db ids --zone request").stderr


def check_histogram(point: Any, durations: list[int]) -> None:
    assert point.count == len(durations) == sum(point.positive.bucket_counts)
    assert (point.sum, point.min, point.max) == (
        sum(durations) / 1e9, min(durations) / 1e9, max(durations) / 1e9)
    base = 2 ** 2 ** -point.scale
    lower_bounds = [base ** (point.positive.offset + index) * 1e9
                    for index, count in enumerate(point.positive.bucket_counts)
                    for _ in range(count)]
    for bound, ns in zip(lower_bounds, sorted(durations)):
        assert bound / 1.008 < ns <= bound * base * 1.008, (bound, ns)


def traces() -> None:
    check_a_traced_request()
    check_spans()
    check_ids()


def figures() -> None:
    shell("profctl record -o run.profd -- orders 1500 100000 2")
    whole = exported("--db run.profd --zone order --zones --signal traces")
    spans = spans_of(whole)
    assert len(whole) > 1 and len({span.span_id for span in spans}) == len(spans) == 6000
    assert len({span.trace_id for span in spans}) == 1500
    durations = sql("SELECT duration_ns FROM zones WHERE name = 'order' ORDER BY 1 DESC")
    slow = spans_of(exported(f"--db run.profd --zone order --zones --over {durations[9]}ns"))
    tops = [span for span in slow if not span.parent_span_id]
    assert sorted((span.end_time_unix_nano - span.start_time_unix_nano for span in tops),
                  reverse=True) == [ns for ns in durations if ns >= durations[9]]
    assert {tree(slow, top) for top in tops} == {
        "order(charge shop::Kind0::handle shop::Kind1::handle)"}
    by_id = {span.span_id: span for span in spans}
    assert all(by_id[span.span_id] == span for span in slow), "ids depend on the filter"
    metrics = exported("--db run.profd --signal metrics")
    for zone in "charge", "shop::Kind0::handle":
        check_histogram(points_of(metrics, zone)[-1],
                        sql(f"SELECT duration_ns FROM zones WHERE name = '{zone}'"))

    shell("profctl record -o wide -- orders 1 100000 2500")
    wide = exported("--db wide --zone order --zones")
    top, *inner = spans_of(wide)
    assert len(inner) == 1000 and attributes(top)["profd.zones_left_out"] == 1501
    assert "charge" in {span.name for span in inner}
    overflow = points_of(exported("--db wide --signal metrics"), None)[-1]
    assert overflow.count == 502 and attributes(overflow) == {"otel.metric.overflow": True}


def check_pauses(post: str) -> None:
    receiver = Receiver(Reply(429, headers={"Retry-After": "1"}), Reply(0))
    assert "exported 50 spans" in shell(post + receiver.url).stderr
    first, second, third = receiver.posts
    assert first.body == second.body == third.body
    assert second.time - first.time >= 1 and third.time - second.time >= 0.375


def check_passing_failures(post: str) -> None:
    for status in 502, 503, 504:
        receiver = Receiver(Reply(status))
        shell(post + receiver.url)
        assert len(spans_of(receiver.accepted)) == 50


def check_refusals(post: str) -> None:
    partial = ExportTraceServiceResponse(
        partial_success={"rejected_spans": 3, "error_message": "too old"}).SerializeToString()
    for reply, words in [
            (Reply(200, partial), "too old; 3 spans rejected"),
            (Reply(200, b'{"partialSuccess":{"rejectedSpans":"4"}}'), "only 46 spans"),
            (Reply(400, b"\x08\x03\x12\x03bad"), "answered 400: bad; 50 spans rejected"),
            (Reply(500, b'{"message":"broken"}'), "answered 500: broken"),
            (Reply(401, b"who\nare you?"), "answered 401: who are you?"),
            (Reply(307, headers={"Location": "/elsewhere"}), "answered 307"),
            (Reply(503, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "answered 503"),
            (Reply(200, b"<html>"), "not an OTLP/HTTP receiver"),
            (Reply(200, b"{" + b'"a":{' * 500000), "not an OTLP/HTTP receiver"),
            (Reply(200, bytes(5 << 20)), "more than 4194304 bytes")]:
        receiver = Receiver(reply)
        assert words in (errors := shell(post + receiver.url, 2).stderr), errors
        assert len(receiver.posts) == 1
    warning = ExportTraceServiceResponse(partial_success={"error_message": "slow down"})
    assert "slow down" in shell(post + Receiver(Reply(200, warning.SerializeToString())).url).stderr

    receiver = Receiver()
    receiver.limit = 1000
    shell(post + receiver.url)
    assert spans_of(receiver.accepted) == spans_of(exported("--db run.profd --zone order"))
    receiver.limit = 10
    large_resource = f"OTEL_RESOURCE_ATTRIBUTES=note={'x' * 2000}"
    assert "only 0 spans" in shell(f"{large_resource} {post}{receiver.url}", 2).stderr


def retries() -> None:
    shell("profctl record -o run.profd -- orders 50 100000")
    post = f"{EXPORT} --db run.profd --zone order --signal traces --url "
    with ThreadPoolExecutor() as pool:  # two of them mostly wait
        list(pool.map(lambda check: check(post),
                      [check_pauses, check_passing_failures, check_refusals]))


def check_tls(post: str) -> None:
    shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
          " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out own.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "key.pem")
    tls.load_verify_locations("own.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    receiver = Receiver(tls=tls)
    shell(f"{OPTION}CERTIFICATE=own.pem {OPTION}CLIENT_CERTIFICATE=own.pem"
          f" {OPTION}CLIENT_KEY=key.pem {post} --url {receiver.url}")
    assert len(receiver.accepted) == 2


def check_secrets(post: str) -> None:
    """A receiver is the proxy for every host, so a request that should not be sent stops there."""
    proxy, near = Receiver(), Receiver()
    secret = (f"no_proxy= NO_PROXY= http_proxy={proxy.url}"
              f" {OPTION}HEADERS='Authorization=Bearer%20sesame'")
    assert "unencrypted" in shell(f"{secret} {post} --url http://far.invalid", 2).stderr
    shell(f"{secret} {post} --url {near.url}")
    assert near.posts[0].headers["Authorization"] == "Bearer sesame" and not proxy.posts
    shell(f"{secret} PROFD_OTLP_ALLOW_HTTP=1 {post} --url http://far.invalid")
    assert proxy.posts[0].path == "http://far.invalid/v1/traces"
    near.usual = Reply(403, b"sesame is no key")
    assert "*** is no key" in shell(f"{secret} {post} --url {near.url}/sesame", 2).stderr
    for headers in "a=sesame,b=m", "a=m,b=sesame":
        errors = shell(f"{OPTION}HEADERS={headers} {post} --url {near.url}", 2).stderr
        assert ": *** is no key" in errors, errors


def settings() -> None:
    shell("profctl record -o run.profd --label tier=own -- orders 5 100000")
    post = f"{EXPORT} --db run.profd --zone order"
    receiver = Receiver()
    base = f"{OPTION}ENDPOINT={receiver.url}/base"
    assert shell(f"{base} {post}").stdout and not receiver.posts
    shell(f"{base} {OPTION}TRACES_ENDPOINT={receiver.url} {OPTION}METRICS_COMPRESSION=none"
          f" {OPTION}HEADERS='a=1, b = x%2Cy=' {OPTION}TRACES_HEADERS=a=2 OTEL_SERVICE_NAME=shop"
          f" OTEL_RESOURCE_ATTRIBUTES=service.name=no,tier=no,rack=7%FF {post} --post")
    assert [(sent.path, *map(sent.headers.get, ("a", "b", "Content-Encoding")))
            for sent in receiver.posts] == [("/", "2", None, "gzip"),
                                            ("/base/v1/metrics", "1", "x,y=", None)]
    assert attributes(receiver.accepted[1].resource_metrics[0].resource).items() >= {
        "service.name": "shop", "tier": "own", "rack": "7\ufffd"}.items()
    address = receiver.url.removeprefix("http://")
    for command, words in [
            (f"{post} --post", "needs an address"),
            (f"{post} --url {address}", "must be like http://"),
            (f"{post} --url http://me:sesame@{address}", "no user, password or query"),
            (f"{post} --url {receiver.url}/?key=sesame", "no user, password or query"),
            (f"{base} {post} --post -o file", "takes no --output"),
            (f"{base} {OPTION}PROTOCOL=grpc {post} --post", "http/protobuf http/json"),
            (f"{base} {OPTION}TIMEOUT=1s {post} --post", "milliseconds"),
            (f"{base} {OPTION}HEADERS=sesame {post} --post", "not KEY=VALUE"),
            (f"{base} {OPTION}HEADERS=a=sesame%0D%0Ab:c {post} --post", "a header cannot hold"),
            (f"{base} {OPTION}CLIENT_KEY=sesame {post} --post", "cannot read"),
            (f"{post} --over 5", "--over takes a time"),
            (f"{post} --signal logs", "traces metrics")]:
        assert words in shell(command, 2).stderr, command
    assert len(receiver.posts) == 2
    check_tls(post)
    check_secrets(post)


def start(command: str, **streams: Any) -> subprocess.Popen[str]:
    process = subprocess.Popen(f"exec env {command}", shell=True, text=True, **streams)
    atexit.register(process.kill)
    return process


def stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    assert process.wait() == 0


def follow(log: str, command: str, zone: str = "request") -> subprocess.Popen[str]:
    return start(f"{command} --follow --interval 20ms --zone {zone} 2>{log}")


def has_logged(log: str, words: str) -> bool:
    return Path(log).exists() and words in Path(log).read_text()


def windows() -> None:
    def start_daemon() -> subprocess.Popen[str]:
        daemon = start("profd --db store.db --ready-fd 1 2>>daemon.log", stdout=subprocess.PIPE)
        daemon.stdout.readline()
        return daemon

    def wait_for_burst(number: int) -> None:
        service.stdout.readline()
        wait_until(lambda: sum(point.count for point in points_of(deltas.accepted, "work"))
                   >= number * BURST)

    daemon, deltas = start_daemon(), Receiver()
    follower = follow("log", f"{DELTAS} {EXPORT} --signal metrics --url {deltas.url}", "work")
    wait_until(lambda: has_logged("log", "from now on"))
    service = start("PROFD_ON_FULL=wait bursts", stdout=subprocess.PIPE)
    wait_for_burst(1)
    stop(daemon)
    daemon = start_daemon()
    service.send_signal(signal.SIGUSR1)
    wait_for_burst(2)
    for process in service, follower, daemon:
        stop(process)
    parts = points_of(deltas.accepted, "work")
    assert sum(point.count for point in parts) == 2 * BURST
    assert all(early.time_unix_nano <= late.start_time_unix_nano
               for early, late in zip(parts, parts[1:]))
    shell("coarsen store.db")
    assert "retention took single zones" in shell(f"{EXPORT} --db store.db").stderr
    whole = points_of(exported("--db store.db"), "work")[-1]
    assert whole.count == 2 * BURST and math.isclose(whole.sum, sum(point.sum for point in parts))


def following() -> None:
    def serve(numbers: Iterable[int]) -> None:
        service.stdin.write("".join(f"id {number}\n" for number in numbers))
        service.stdin.flush()

    def ids(requests: Iterable[Any]) -> list[int]:
        return [int(attributes(span)["id"]) for span in spans_of(requests)]

    shell("echo id -2 | otlp-requests lines")
    service = start("otlp-requests lines", stdin=subprocess.PIPE)
    serve([-1])
    wait_until(lambda: len(spans_of(exported("--all --zone request"))) == 2)
    sums, deltas = Receiver(), Receiver()
    followers = [
        follow("sums", f"{EXPORT} --url {sums.url}"),
        follow("deltas", f"{DELTAS} {EXPORT} --url {deltas.url}"),
        follow("file", f"{EXPORT} --since -1h -o all.jsonl")]
    wait_until(lambda: has_logged("sums", "from now on") and has_logged("deltas", "from now on"))
    serve(range(10))
    wait_until(lambda: len(ids(sums.accepted)) == len(ids(deltas.accepted)) == 10)
    wait_until(lambda: Path("all.jsonl").exists())
    sums.usual = Reply(503)
    serve(range(10, 20))
    wait_until(lambda: has_logged("sums", "will be tried again"))
    serve(range(20, 30))
    service.communicate()
    shell("echo id 30 | otlp-requests lines")
    sums.usual = Reply()
    wait_until(lambda: has_logged("sums", "shipping again"))
    for follower in followers:
        stop(follower)
    assert ids(sums.accepted) == ids(deltas.accepted) == [*range(31)]
    assert ids(map(from_json, Path("all.jsonl").read_text().splitlines())) == [*range(-2, 31)]
    assert sum(point.count for point in points_of(deltas.accepted, "request")) == 31
    points = points_of(sums.accepted, "request")
    began = points[0].start_time_unix_nano
    own = [point for point in points if point.start_time_unix_nano == began]
    assert own[-1].count == 31
    assert all(early.count <= late.count and early.time_unix_nano < late.time_unix_nano
               for early, late in zip(own, own[1:]))


os.environ["no_proxy"] = "*"
globals()[sys.argv[1]]()
