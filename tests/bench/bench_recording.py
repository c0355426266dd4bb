"""What recording costs, and how fast its results are read."""
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable

from bench import (BUILD, COSTS, LOADS, MIB, PROFCTL, SOURCE, Daemon, measure_command, measure_cost,
                   median_ms, record_duktape, report)

WITHOUT_VECTORS = ("env", "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2")


def cost_figure(best: float, median: float, lost: int) -> str:
    return f"best {best:.2f}, median {median:.2f} x floor; {lost} lost"


def bench_events() -> None:
    with Daemon() as daemon:
        cpu_before = daemon.cpu_ns()
        floor, best, zone = measure_cost(daemon, COSTS, "zone", 2000)
        run = daemon.last_run()
        cpu = (daemon.cpu_ns() - cpu_before) / run["zones"]
        report("the floor: two counter reads", f"{floor:.1f} ns")
        report("an empty zone, daemon draining", cost_figure(best, zone, run["lost"]), "1.35",
               zone <= 1.35 and not run["lost"])
        report("daemon CPU per empty zone", f"{cpu / floor:.2f} x floor ({cpu:.1f} ns)", "1.3",
               cpu <= 1.3 * floor)
        for what, arguments, target, limit in [
                ("a -finstrument-functions call", ["function", 1000], "1.6", 1.6),
                ("a zone with a run-time name", ["named-zone", 300], "", 0),
                *((f"one {kind} event", [kind, 300, 5000], "a zone's", zone)
                  for kind in ("plot", "frame", "allocation", "lock"))]:
            _, best, median = measure_cost(daemon, "env", "PROFD_FUNCTIONS=all", COSTS, *arguments)
            lost = daemon.last_run()["lost"]
            report(what, cost_figure(best, median, lost), target, median <= limit and not lost)
        _, best, median = measure_cost(daemon, "env", "PROFD_CLOCK=monotonic", COSTS, "zone", 300)
        report("a zone by clock_gettime", cost_figure(best, median, daemon.last_run()["lost"]))
        daemon.stop()
        _, best, median = measure_cost(daemon, COSTS, "zone", 1000)
        report("a zone with no daemon", f"best {best:.2f}, median {median:.2f} x floor", "0.2",
               median <= 0.2)


def bench_attributes() -> None:
    with Daemon() as daemon:
        for owner in "zone", "span":
            for what, kind, limit in [("an integer", "integer", 1.0),
                                      ("a short string", "string", 1.5)]:
                _, best, median = measure_cost(daemon, COSTS, f"{owner}-{kind}", 300, 10000)
                lost = daemon.last_run()["lost"]
                report(f"{what} attribute on a {owner}", cost_figure(best, median, lost),
                       str(limit), median <= limit and not lost)


def bench_tracy() -> None:
    """The three take turns, so that a change in the machine's speed touches all of them."""
    real = SOURCE / "build-oracles/tracy"
    with Daemon() as daemon:
        programs: dict[str, list[object]] = {
            "native": [COSTS, "zone"], "ours": [BUILD / "tests/bench/tracy-costs"]}
        if real.exists():
            built = Path(daemon.folder.name, "real")
            daemon.run("g++", "-O2", "-DTRACY_ENABLE", f"-I{SOURCE}", f"-I{real}/include/tracy",
                       SOURCE / "tests/bench/tracy_costs.cpp", "-o", built, f"-L{real}/lib",
                       "-lTracyClient", f"-Wl,-rpath,{real}/lib", "-pthread")
            # The real client broadcasts, so it gets a network of its own.
            programs["real"] = ["unshare", "-rn", built]
        rounds = [{name: measure_cost(daemon, *command, 100) for name, command in programs.items()}
                  for _ in range(9)]
    best = {name: min(each[name][1] for each in rounds) for name in programs}
    median = {name: statistics.median(each[name][2] for each in rounds) for name in programs}
    report("a Tracy macro under profd",
           f"best {best['ours']:.2f}, median {median['ours']:.2f} x floor; "
           f"native {median['native']:.2f}", "within 10%", median["ours"] <= 1.1 * median["native"])
    if "real" in programs:
        report("the same under Tracy, with no viewer",
               f"best {best['real']:.2f}, median {median['real']:.2f} x floor", "dearer",
               median["ours"] < median["real"])
    else:
        report("the same under Tracy", "not run: ./dev oracles installs it")


def decoding_rate(daemon: Daemon, how: str, wrapper: tuple[str, ...] = ()) -> float:
    """In millions of zones for each second of CPU."""
    output = daemon.run(*wrapper, BUILD / "tests/bench/decode", daemon.store, how)
    zones, cpu_ns = map(int, output.split())
    return zones / cpu_ns * 1000


def bench_duktape() -> None:
    with Daemon() as daemon:
        seconds, cpu_ns, memory = record_duktape(daemon)
        run = daemon.last_run()
        zones = run["zones"]
        rate = zones / seconds / 1e6
        report("Duktape, lossless", f"{rate:.1f} M zones/s; {zones:,} zones, {run['lost']} lost",
               "25", rate >= 25 and not run["lost"])
        report("daemon memory meanwhile, rings aside", f"{max(memory) / MIB:.1f} MiB at most",
               "100", max(memory) <= 100 * MIB)
        query_ms = median_ms(daemon, "query", "--top", 20)
        report("query --top 20 of those", f"{query_ms:.1f} ms", "50", query_ms <= 50)
        scan = daemon.seconds(PROFCTL, "sql", "SELECT count(*), sum(duration_ns) FROM zones")
        report("sql, a sum over those", f"{zones / scan / 1e6:.1f} M zones/s", "10",
               zones / scan >= 10e6)
        daemon.stop()
        size = daemon.store.stat().st_size / zones
        report("store, Duktape", f"{size:.2f} bytes a zone", "1.2", size <= 1.2)
        for what, how in ("each zone with its measures", "zones"), ("begins and ends", "steps"):
            rate = statistics.median(decoding_rate(daemon, how) for _ in range(3))
            report(f"decoding {what}", f"{rate:.1f} M zones/s", "50", rate >= 50)
        floor, _, _ = measure_cost(daemon, COSTS, "zone", 200)
        cost = cpu_ns / zones
        report("daemon CPU per Duktape zone", f"{cost / floor:.2f} x floor ({cost:.1f} ns)", "1.6",
               cost <= 1.6 * floor)


def bench_vectors() -> None:
    """The two take turns, with daemons of their own."""
    rounds: dict[tuple[str, ...], list[tuple[float, float]]] = {(): [], WITHOUT_VECTORS: []}
    for wrapper in [*rounds] * 7:
        with Daemon(wrapper=wrapper) as daemon:
            cpu_ns = record_duktape(daemon, 6)[1] / daemon.last_run()["zones"]
            rounds[wrapper].append((cpu_ns, 1000 / decoding_rate(daemon, "zones", wrapper)))
    for index, what in enumerate(["daemon CPU per Duktape zone", "decoding one"]):
        vector, portable = (statistics.median(costs[index] for costs in each)
                            for each in rounds.values())
        report(what, f"{vector:.1f} ns with AVX2, {portable:.1f} without", "less",
               vector < portable)


def bench_cores() -> None:
    """The programs write their rings while the daemon is stopped, so that it has the machine."""
    seconds: dict[tuple[str, ...], list[float]] = {(): [], ("taskset", "-c", "0"): []}
    programs, zones = 8, 2 * 10**6
    for wrapper in [*seconds] * 5:
        with Daemon(wrapper=wrapper) as daemon:
            daemon.process.send_signal(signal.SIGSTOP)
            for _ in range(programs):
                daemon.run(LOADS, "zones", zones)
            daemon.process.send_signal(signal.SIGCONT)
            seconds[wrapper].append(daemon.seconds(PROFCTL, "runs"))
            if sum(run["zones"] for run in daemon.ask("runs")["rows"]) != programs * zones:
                sys.exit("zones were lost")
    several, one = (programs * zones / statistics.median(each) / 1e6 for each in seconds.values())
    report(f"reading {programs} programs' backlogs",
           f"{several:.1f} M zones/s on {os.cpu_count()} cores, {one:.1f} on one", "more",
           several > one)


def bench_billion() -> None:
    with Daemon() as daemon:
        _, _, memory = record_duktape(daemon, 300)
        run = daemon.last_run()
        tenth = len(memory) // 10
        report(f"daemon memory over {run['zones']:,} zones",
               f"{max(memory[:tenth]) / MIB:.1f} MiB in the first tenth, "
               f"{max(memory) / MIB:.1f} at most", "100", max(memory) <= 100 * MIB)
        for question in "query --top 20", "tree":
            took = median_ms(daemon, *question.split())
            report(f"{question} of those", f"{took:.1f} ms", "50", took <= 50)
        starts = [(run["duration_ns"] - 10**9) * place // 39 for place in range(40)]
        windows = [1000 * daemon.seconds(PROFCTL, "query", "--top", 20, "--since", f"{start}ns",
                                         "--until", f"{start + 10**9}ns") for start in starts]
        report("any one second of those, ranked",
               f"median {statistics.median(windows):.1f} ms, worst of 40 {max(windows):.1f} ms",
               "100", max(windows) <= 100 and run["zones"] >= 10**9)


def measure_first_zone(daemon: Daemon) -> tuple[float, float]:
    """Returns median ms: of the first zone, and from main's return to being reaped."""
    first, last = [], []
    for _ in range(200):
        with subprocess.Popen([LOADS, "first-zone", "0"], env=daemon.environment,
                              stdout=subprocess.PIPE) as child:
            child.wait()
            reaped = time.monotonic_ns()
            took, returned = map(int, child.communicate()[0].split())
        first.append(took / 1e6)
        last.append((reaped - returned) / 1e6)
    return statistics.median(first), statistics.median(last)


def bench_startup() -> None:
    with Daemon() as daemon:
        first, leaving = measure_first_zone(daemon)
        daemon.stop()
        first_alone, leaving_alone = measure_first_zone(daemon)
        report("start-up: the first zone", f"{first:.3f} ms; {first_alone:.3f} with no daemon",
               "0.3", first <= 0.3)
        report("exit: from main's return to wait()",
               f"{leaving:.3f} ms; {leaving_alone:.3f} with no daemon")


def bench_real_time() -> None:
    with Daemon() as daemon:
        zones, floors = daemon.run(LOADS, "reserved", 10**7).splitlines()
        lost = daemon.last_run()["lost"]
        median, tail, worst = map(int, zones.split())
        report("a zone on a reserved ring, timed singly",
               f"p50 {median} ns, p99.99 {tail} ns, worst {worst / 1000:.0f} us; {lost} lost",
               "1 us", tail < 1000 and not lost)
        median, tail, worst = map(int, floors.split())
        report("the floor, timed between those",
               f"p50 {median} ns, p99.99 {tail} ns, worst {worst / 1000:.0f} us")
        trace = Path(daemon.folder.name, "strace")
        daemon.run("strace", "-o", trace, LOADS, "reserved", 4 * 10**6)
        calls = trace.read_text().split("getppid")[1].count("\n") - 1
        report("system calls in 4 M such zones", str(calls), "0", calls == 0)


def bench_load() -> None:
    with Daemon() as daemon:
        written, took_ns = map(int, daemon.run(LOADS, "paced", 15).split())
        run = daemon.last_run()
        report("ten seconds in drop mode",
               f"{written / took_ns * 1000:.1f} M zones/s; {run['zones']:,} stored, "
               f"{run['lost']} lost", "none lost", run["zones"] == written and took_ns < 10.1e9)
        for kind, count in [("threads", 1000), ("processes", 200)]:
            daemon.run(LOADS, kind, count)
            run = daemon.last_run()
            report(f"{count:,} {kind} at once, in drop mode",
                   f"{run['zones']:,} zones of {run[kind]:,} stored, {run['lost']} lost",
                   "none lost", run["zones"] == count * 1000 and run[kind] == count)


def bench_idle() -> None:
    def percent(daemon: Daemon) -> float:
        time.sleep(1.5)
        before = daemon.cpu_ns()
        time.sleep(10)
        return (daemon.cpu_ns() - before) / 1e8

    with Daemon() as daemon:
        alone = percent(daemon)
        with subprocess.Popen([LOADS, "idle", "12"], env=daemon.environment):
            attached = percent(daemon)
        report("an idle daemon", f"{alone:.4f}% of a core; {attached:.4f}% with a silent program",
               "0.1", max(alone, attached) < 0.1)


def bench_memory_question() -> None:
    with Daemon() as daemon:
        peaks = []
        for allocations in (10**6, 10**7):
            daemon.run(PROFCTL, "record", "--", LOADS, "churn", allocations)
            peaks.append(measure_command(daemon, PROFCTL, "memory", "--db", daemon.store)[1])
        report("profctl memory, 1,000 blocks live",
               f"{peaks[0]:.1f} MiB for 2 M events, {peaks[1]:.1f} for 20 M", "flat",
               peaks[1] < 1.5 * peaks[0])


BENCHMARKS: dict[str, Callable[[], None]] = {
    "attributes": bench_attributes,
    "events": bench_events, "duktape": bench_duktape, "billion": bench_billion,
    "startup": bench_startup, "real-time": bench_real_time, "load": bench_load,
    "idle": bench_idle, "memory": bench_memory_question,
    "tracy": bench_tracy, "vectors": bench_vectors, "cores": bench_cores,
}
