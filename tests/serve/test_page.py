"""The panel in Chromium. Set ATLINE_SCREENSHOTS to a folder to see every screen at both sizes."""

import os
import re
import signal
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from atline import demo
from atline_device import journal
from tests.serve.plant import HOST, analyser, free_port, serving
from tests.support import run, tool

TOUCH, DESKTOP = {"width": 800, "height": 480}, {"width": 1440, "height": 900}
ON_COMMAND = ("--trigger", "command")
HOSTILE = "<img src=x onerror=alert(1)>=1+1 #/+"
MISFITS = """() => [document.documentElement, ...document.querySelectorAll("h1, header, #card, #why")]
    .filter((e) => e.scrollWidth > e.clientWidth || (e.tagName != "H1" && e.scrollHeight > e.clientHeight))
    .map((e) => e.id || e.tagName)"""  # noqa: E501


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--no-sandbox", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=flags)


@contextmanager
def screen(browser, data):
    """It must raise no error, and ask for nothing from elsewhere."""
    port, troubles = free_port(), []
    home = f"http://{HOST}:{port}/"
    with serving(data, "--panel", port) as process, browser.new_page(viewport=TOUCH) as page:
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda asked: asked.url.startswith(home) or troubles.append(asked.url))
        page.goto(home)
        page.server = process
        yield page
    assert not troubles


def shows(page, title, picture=None, seconds=15):
    expect(page.locator("#title")).to_have_text(title, timeout=1000 * seconds)
    assert not page.evaluate(MISFITS)
    if picture and (folder := os.environ.get("ATLINE_SCREENSHOTS")):
        for size in (DESKTOP, TOUCH):
            page.set_viewport_size(size)
            page.wait_for_timeout(300)
            page.screenshot(path=Path(folder) / f"{picture}-{size['width']}.png")


def scan(page, name):
    expect(page.locator("#go")).to_be_enabled()
    page.keyboard.type(name + "\n")


def test_every_verdict_and_then_silence(browser, meat, tmp_path):
    with (
        analyser(tmp_path, "--model", meat.model, *ON_COMMAND, sim=meat.sim) as line,
        screen(browser, tmp_path) as page,
    ):
        shows(page, "Ready", "ready")
        for _ in range(30):
            line.ask("measure")
        for verdict, title, advice in [
            ("pass", "Pass", "Go on."),
            ("warn", "Warning", "Go on, and watch."),
            ("fail", "Fail", "Hold the product."),
            ("outlier", "Outlier", "Hold. Repack, and measure again."),
        ]:
            line.tell(f"present {meat.giving[verdict]}")
            scan(page, f"lot {verdict}")
            expect(page.locator("#subject")).to_have_text(f"lot {verdict}")
            shows(page, title, verdict)
            result = line.ask("status")["status"]["last"]
            shown = [result["shown"][name] for name in demo.TARGETS]
            expect(page.locator(".shown")).to_have_text(shown)
            expect(page.locator("#advice")).to_have_text(advice)
            expect(page.locator("#symbol")).to_have_attribute("href", f"#is-{verdict}")
        expect(page.locator(".value").first).to_contain_text("max 40.0")
        expect(page.locator(".interval").first).to_contain_text("±")
        expect(page.locator("#spectrum .band")).to_be_visible()
        expect(page.locator("#trend [data-tone]")).to_have_count(34)
        page.click("#why")
        expect(page.locator("#reasons p")).to_have_count(len(result["reasons"]))
        page.get_by_role("button", name="Close").click()
        page.click("#go")
        expect(page.locator("#advice")).to_have_text("Hold. Send the sample to the lab.")

        line.tell("fault saturated")
        scan(page, HOSTILE)
        shows(page, "Fault", "fault")
        expect(page.locator("#subject")).to_have_text(HOSTILE)
        expect(page.locator(".shown")).to_have_text(["–"] * 3)
        assert page.locator("img").count() == 0

        line.tell(f"present {meat.giving['pass']}")
        scan(page, "lot fail")
        shows(page, "Pass")
        expect(page.locator("#reason")).to_contain_text("held before: fail, no. 33")
        for process, picture in [(line.process, "stale"), (page.server, "lost")]:
            process.send_signal(signal.SIGSTOP)
            page.wait_for_selector("body[data-tone=stale]:not(.trusted)", timeout=3000)
            shows(page, "Stale", picture)
            expect(page.locator("#go")).to_be_disabled()
            process.send_signal(signal.SIGCONT)
            shows(page, "Pass")


def test_references_and_repacks_are_guided(browser, tmp_path):
    options = (*ON_COMMAND, "--repacks", 2, "--reference-scans", 1, "--integration-ms", 28)
    with (
        analyser(tmp_path, *options, instrument="as7265x") as line,
        screen(browser, tmp_path) as page,
    ):
        shows(page, "Dark reference", "reference")
        scan(page, "lot 7")  # Its Enter must not take the reference.
        line.tell("present dark")
        page.get_by_role("button", name="Take dark", exact=True).click()
        shows(page, "White reference")
        page.get_by_role(
            "button", name="Take white", exact=True
        ).click()  # The beam is still blocked.
        expect(page.locator("#notice.refusal")).to_contain_text("white reference", timeout=15000)
        shows(page, "White reference", "refused")
        line.tell("present white")
        page.get_by_role("button", name="Take white", exact=True).click()
        shows(page, "Ready")
        line.tell("present")
        page.click("#go")
        shows(page, "Repack 2 of 2", "repack")
        page.click("#go")
        shows(page, "Stored", "stored")
        expect(page.locator("#subject")).to_have_text("lot 7")
        page.click("#routine")
        expect(page.locator(".task").last).to_contain_text("Due in 8 h 0 min")
        shows(page, "Stored", "tasks")


def test_products_and_the_check_sample(browser, grades, meat, tmp_path):
    table = grades.with_suffix(".csv")
    assert run("atline", "conform", table, "-o", tmp_path / "identity.atl").returncode == 0
    with (
        analyser(tmp_path, *ON_COMMAND, sim=meat.sim) as line,
        screen(browser, tmp_path) as page,
    ):
        for path in (grades, tmp_path / "identity.atl", meat.model):
            line.ask("install", path=str(path), product=path.stem)
        line.tell(f"present {meat.giving['pass']}")
        fat = round(line.ask("measure")["result"]["values"]["fat"], 1)
        line.ask("define", sample="sealed cup 1", values={"fat": fat})
        page.click("#operator")
        for key in ("B", "2"):
            page.get_by_role("button", name=key, exact=True).click()
        shows(page, "Pass", "keyboard")
        page.get_by_role("button", name="Done").click()

        line.tell(f"present {meat.giving['fail']}")
        page.click("#routine")
        page.get_by_role("button", name="Measure check").click()
        shows(page, "Check failed", "check-failed")
        line.tell(f"present {meat.giving['pass']}")
        page.get_by_role("button", name="Measure check").click()
        shows(page, "Check passed", "check-passed")

        for product, title in [("grades", "Identified"), ("identity", "Pass")]:
            page.click("#product")
            shows(page, page.text_content("#title"), "products")
            page.get_by_role("button", name=product).click()
            shows(page, "Ready")  # The last result was judged as another product.
            scan(page, "lot 8")
            shows(page, title, product)
            if product == "grades":
                expect(page.locator(".shown").first).to_have_text("rich")
    with journal.following(tmp_path) as reader:
        last = reader.latest(1)[0].record()
    assert (last["product"], last["operator"]) == ("identity", "B2")


def test_a_counter_shows_its_rate_and_alarm(browser, tmp_path):
    log = tmp_path / "counts.csv"
    counts = [20 + second * 7 % 11 for second in range(60)]
    log.write_text("time,counts\n" + "".join(f"{at},{n}\n" for at, n in enumerate(counts)))
    options = ("--alarm-rate", 29, "--background", 0.4)
    sim = ("--replay", log, "--speed", 10)
    with (
        analyser(tmp_path, *options, sim=sim, instrument="mightyohm") as line,
        screen(browser, tmp_path) as page,
    ):
        shows(page, "Alarm", "alarm")
        expect(page.locator(".value").first).to_contain_text("max 29.000")
        expect(page.locator(".interval").first).to_contain_text("±")
        line.tell("present 10")
        expect(page.locator(".shown").first).to_have_text(re.compile(r"^1?\d\.000"))
        shows(page, "Alarm")
        page.get_by_role("button", name="Acknowledge").click()
        shows(page, "No alarm", "counter")


def test_samples_are_screened_from_the_background_to_a_verdict(browser, tmp_path):
    options = ("--limit-bq-kg", 1000, "--efficiency", 0.004, "--mass-kg", 0.5, *ON_COMMAND)
    options += ("--background-minutes", 2, "--longest-s", 80_000)
    with (
        analyser(tmp_path, *options, sim=("--rate", 0.5, "--speed", 40), instrument="gmc") as line,
        screen(browser, tmp_path) as page,
    ):
        shows(page, "Background", "background")
        page.get_by_role("button", name="Take background").click()
        shows(page, "Counting")
        shows(page, "Ready", "forecast")
        expect(page.locator("#reason")).to_contain_text("A clean sample of 0.5 kg takes about")
        for rate, title in [(2000, "Fail"), (0.5, "Pass")]:
            line.tell(f"present {rate}")
            scan(page, f"lot at {rate}")
            shows(page, title, "screened-" + title)
        expect(page.locator("#values")).to_contain_text("Bq/kg")
        line.tell("present 2.5")
        scan(page, "on the limit")
        shows(page, "Counting", "counting")
        expect(page.locator("#reason")).to_contain_text("on the limit")
        page.get_by_role("button", name="Stop").click()
        shows(page, "Undecided", "undecided")


def test_another_site_in_the_same_browser_gets_nothing(browser, tmp_path):
    """The other site is this test's own empty page, on another loopback port."""
    attempt = """async (panel) => {
        const order = { method: "POST", body: '{"command": "measure", "sample": "theirs"}' };
        const asJson = { ...order, headers: { "Content-Type": "application/json" } };
        const blind = { ...order, mode: "no-cors" };
        const tries = [["state", {}], ["command", asJson], ["command", blind]];
        const ends = await Promise.allSettled(tries.map(([path, how]) => fetch(panel + path, how)));
        return ends.map((end) => end.status);
    }"""
    (tmp_path / "site").mkdir()
    empty = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with (
        analyser(tmp_path, "--interval", 3600) as line,
        screen(browser, tmp_path) as page,
        ThreadingHTTPServer((HOST, 0), empty) as site,
        browser.new_page() as other,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        other.goto(f"http://{HOST}:{site.server_port}/")
        assert other.evaluate(attempt, page.url) == ["rejected"] * 3
        site.shutdown()
        scan(page, "ours")
        expect(page.locator("#subject")).to_have_text("ours")
        status = line.ask("status")["status"]
        assert (status["last"]["seq"], status["sample"]) == (2, "ours")


def test_a_lapsed_set_and_an_adjustment_that_fails_the_check(browser, meat, tmp_path):
    repacks = ("--repacks", 2, "--repack-minutes", 0.05)
    with (
        analyser(tmp_path, "--model", meat.model, *ON_COMMAND, *repacks, sim=meat.sim) as line,
        screen(browser, tmp_path) as page,
    ):
        line.tell(f"present {meat.giving['pass']}")
        line.ask("measure", sample="lot 7")
        shows(page, "Unfinished", "lapsed")
        fat = [line.ask("measure") for _ in range(2)][-1]["result"]["values"]["fat"]
        line.ask("define", values={"fat": round(fat, 1)})
        assert [line.ask("check") for _ in range(2)][-1]["result"]["verdict"] == "pass"
        line.ask("adjust", bias={"fat": -14}, reason="slip")
        shows(page, "Fault", "adjusted-past-check")
        expect(page.locator("#reason")).to_contain_text("last check fails")
