"""Each kind of track shows on the page, where and as long as profctl says."""
import json
import math
import subprocess

from view_server import ViewServer, profctl, start_daemon, stop, wait_until
from viewer_page import ViewerPage

GAPS = "losses and misses"


def row(statement, store="store.db"):
    return json.loads(profctl("sql", "--db", store, "--format", "json", statement))["rows"][0]


def middle(interval):
    return interval["start_ns"] + interval["duration_ns"] / 2


def tips(page, title, time):
    """The tooltips down one group of tracks, by their first lines."""
    x = page.x_of(time)
    return {tip[0]: tip[1:] for y in page.heights(title)[4::6] if (tip := page.tip_at(x, y))}


def assert_lasts(tip, interval):
    number, unit = tip[0].split()
    shown = float(number) * {"us": 1e3, "ms": 1e6, "s": 1e9}[unit]
    assert math.isclose(shown, interval["duration_ns"], rel_tol=0.01), (tip, interval)


def look_at(page, start, end):
    page.value(f"location.hash = 'range={math.floor(start)}_{math.ceil(end)}'")
    wait_until(lambda: page.sight()[0] == math.floor(start))
    page.settle()


def a_slow_frame_shows_what_held_it_up(page):
    hold = row("SELECT min(time_ns) AS start_ns, max(time_ns) - min(time_ns) AS duration_ns"
               " FROM locks WHERE thread LIKE '%loader%' AND step <> 'waiting'")
    time = middle(hold)
    request = row(f"SELECT * FROM spans WHERE {time} - start_ns BETWEEN 0 AND duration_ns")
    frame = row("SELECT start_ns, time_ns - start_ns AS duration_ns FROM frames,"
                f" (SELECT max(time_ns) AS start_ns FROM frames WHERE time_ns < {time})"
                f" WHERE time_ns > {time} ORDER BY time_ns")
    look_at(page, frame["start_ns"], frame["start_ns"] + 2 * frame["duration_ns"])
    assert_lasts(tips(page, "frame", time)["frame"], frame)
    assert_lasts(tips(page, "spans", time)["request"], request)
    assert_lasts(tips(page, "<b>loader</b>", time)["holds map lock"], hold)
    assert list(tips(page, "main", time))[-3:] == ["waits for map lock", "update", "find_path"]
    assert tips(page, "sprites", time) == {"sprites": [str(11 % 9)]}
    assert tips(page, "heap", time) == {"heap": ["10.7 KiB"]}
    assert any(tip.startswith("deadline miss") for tip in tips(page, GAPS, time))
    error = row("SELECT time_ns FROM messages WHERE severity = 'error'")
    assert any("error" in " ".join([first, *rest])
               for first, rest in tips(page, "<b>loader</b>", error["time_ns"]).items())


def a_click_selects_exact_times(page):
    """The whole run is in sight, so the tiles' own times are rounded."""
    page.do("0")
    hold = row("SELECT min(time_ns) AS start_ns, max(time_ns) AS end_ns"
               " FROM locks WHERE thread LIKE '%loader%' AND step <> 'waiting'")
    time = (hold["start_ns"] + hold["end_ns"]) // 2
    x = page.x_of(time)
    page.click_at(x, next(y for y in page.heights("<b>loader</b>")[4::6]
                          if page.tip_at(x, y)[:1] == ["holds map lock"]))
    page.wait_for_selection("locks", hold["start_ns"], hold["end_ns"])
    value = row(f"SELECT max(time_ns) AS time_ns FROM plots WHERE name = 'sprites'"
                f" AND time_ns < {time}")
    page.click_at(x, page.heights("sprites")[10])
    page.wait_for_selection("plot", value["time_ns"], value["time_ns"])
    wait_until(lambda: page.each(".panel.is-open [aria-label=Details] tbody tr"))


def lost_time_is_named_and_striped(page):
    loss = row("SELECT * FROM losses ORDER BY end_ns - start_ns DESC", "lossy.db")
    length = loss["end_ns"] - loss["start_ns"]
    look_at(page, loss["start_ns"] - length, loss["end_ns"] + length)
    assert any(tip.startswith(f"{loss['count']:,} ") and tip.endswith(" lost")
               for tip in tips(page, GAPS, loss["start_ns"] + length / 2))
    # The process's heading has nothing else that is red.
    line = [bytes.fromhex(color[1:]) for color in page.colors(30)]
    stripes = [x for x, (red, green, _) in enumerate(line) if red > green + 20]
    assert 0 <= stripes[0] - int(page.x_of(loss["start_ns"])) < 8, stripes
    assert 0 <= page.x_of(loss["end_ns"]) - stripes[-1] < 8, stripes


def a_crash_is_marked_on_its_thread(page):
    time = row("SELECT time_ns FROM crashes", "crash.db")["time_ns"]
    look_at(page, time - 100000, time + 1000)
    assert tips(page, "crashing-zones", time)["SIGABRT"] == ["a crash"]


daemon = start_daemon()
profctl("watch", "--zone", "update", "--over", "30ms", "--keep", "1ms", "--every", "1ms")
profctl("record", "--", "small-game")
stop(daemon)
subprocess.run(["random-slices", "lossy.db", "2"], check=True)
subprocess.run("ulimit -c 0; profctl record --crashes -o crash.db -- crashing-zones throw",
               shell=True, check=False)
with (ViewServer("--db", "store.db") as game, ViewServer("--db", "lossy.db") as lossy,
      ViewServer("--db", "crash.db") as crashed, ViewerPage() as opened):
    opened.resize(1280, 1100)
    opened.show(game.address)
    a_slow_frame_shows_what_held_it_up(opened)
    a_click_selects_exact_times(opened)
    opened.show(lossy.address)
    lost_time_is_named_and_striped(opened)
    opened.show(crashed.address)
    a_crash_is_marked_on_its_thread(opened)
