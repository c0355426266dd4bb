"""The page from an empty store, through a running game, to a server that has ended."""
import math
import signal
import subprocess

from view_server import ViewServer, start_daemon, stop, wait_until
from viewer_page import ViewerPage


def wait_for_text(page, selector, text):
    wait_until(lambda: any(text in shown for shown in page.each(f"{selector}:not([hidden])")))


def wait_for_new_events(page):
    before = page.time("storedEnd")
    wait_until(lambda: page.time("storedEnd") > before + 50e6)


def a_program_appears_and_the_view_follows_it(page):
    wait_until(lambda: page.titles()[:1] == ["small-game"] and "main" in page.titles())
    assert page.each(".cover", "it.hidden") == [True]
    wait_for_text(page, ".live", "Live")
    wait_for_new_events(page)


def a_move_pauses_it_and_a_key_resumes_at_the_same_zoom(page):
    page.do(*"wwwwwwww")
    wait_for_text(page, ".live", "Follow")
    start, end = page.sight()
    wait_for_new_events(page)
    assert page.sight() == (start, end)
    page.press("l")
    wait_until(lambda: page.sight()[0] > end)
    later_start, later_end = page.sight()
    assert math.isclose(later_end - later_start, end - start, rel_tol=1e-6)


with ViewerPage() as opened:
    with ViewServer() as server:
        opened.show(server.address)
        wait_for_text(opened, ".cover", "profctl record")
        daemon = start_daemon()
        game = subprocess.Popen(["small-game", "0"])
        a_program_appears_and_the_view_follows_it(opened)
        a_move_pauses_it_and_a_key_resumes_at_the_same_zoom(opened)

        stop(daemon, signal.SIGKILL)
        wait_until(lambda: opened.each(".live", "it.hidden") == [True])
        daemon = start_daemon()
        wait_for_text(opened, ".live", "Live")
        wait_for_new_events(opened)
        stop(game)
        wait_until(lambda: opened.each(".live", "it.hidden") == [True] and opened.sight()[0] < 0)
        stop(daemon)

        opened.may_fail_requests = True
        opened.value("location.hash = 'run=99'")
        wait_for_text(opened, ".cover", "99")
        opened.click(".cover button")
        wait_until(lambda: opened.each(".cover", "it.hidden") == [True])
    wait_for_text(opened, ".status.failed", "run it again")
