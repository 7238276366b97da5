"""The page in a real browser."""

import contextlib
import os
import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from hogd.analytics.geometry import Segment
from hogd.config.loading import load_config
from hogd.outputs.dispatcher import Dispatcher
from tests.support.outputs import CAMERA, DEADLINE, analysed, beat, beating, crossing, entry, stream_status
from tests.support.page import DOOR, HOSTILE, page_config

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DESKTOP = {"viewport": {"width": 1100, "height": 700}}
NARROW = {"viewport": {"width": 880, "height": 700}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
IS_COLOURED_NEAR = """([x, y]) => {
    const canvas = document.querySelector(".tile canvas");
    const {data} = canvas.getContext("2d").getImageData(x * canvas.width - 3, y * canvas.height - 3, 7, 7);
    return data.some((red, at) => at % 4 === 0 && Math.abs(red - data[at + 1]) > 40);
}"""
PLACE_OF_TEXT = """(wanted) => new Promise((resolve) => {
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        if (text === wanted) resolve([x / this.canvas.clientWidth, y / this.canvas.clientHeight]);
    };
})"""

expect.set_options(timeout=DEADLINE * 1000)


@pytest.fixture(scope="module")
def browser(find_program):
    program = find_program("chromium")
    with sync_playwright() as playwright:
        sandbox = ["--no-sandbox"] if os.getuid() == 0 else []
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE + sandbox)


@pytest.fixture
def visit(browser):
    """Opens the page. It must raise no error and ask nothing of any other server."""
    problems = []

    def open_page(config, **options):
        page = stack.enter_context(contextlib.closing(browser.new_context(**options))).new_page()
        home = f"http://{config.web.bind}/"
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.on("request", lambda request: request.url.startswith(home) or problems.append(request.url))
        page.goto(home)
        return page

    with contextlib.ExitStack() as stack:
        yield open_page
    assert problems == []


def await_colour(page, x, y):
    end = time.monotonic() + DEADLINE
    while not page.evaluate(IS_COLOURED_NEAR, [x, y]):
        assert time.monotonic() < end, f"nothing is drawn at {x}, {y}"
        page.wait_for_timeout(30)


def places_on_picture(page):
    """From fractions of the 4:3 frame to positions in the window."""
    box = page.locator("#editor-canvas").bounding_box()
    width = min(box["width"], box["height"] * 4 / 3)
    return lambda x, y: (box["x"] + (box["width"] - width) / 2 + x * width, box["y"] + y * box["height"])


def pasted(page, folder):
    path = folder / "hogd.yaml"
    path.write_text("streams:\n  door:\n    source: door.mp4\n" + page.locator("#yaml").input_value())
    return load_config(path).streams["door"]


def near(*points):
    return tuple(pytest.approx(point, abs=0.01) for point in points)


def test_it_shows_the_scene_the_counts_and_the_faults_and_names_stay_text(visit):
    yard = "<img src=x> & ?#"
    config = page_config({"door": DOOR, yard: CAMERA}, web={"token": "sesame"})
    with Dispatcher(config) as outputs:
        outputs.publish("door", analysed(0, events=[crossing(1), crossing(2), entry(HOSTILE)]))
        outputs.publish(yard, analysed(0))
        down = stream_status(state="connecting", cause="<i>refused</i>", latency_ms=None)
        beat(outputs, {"door": stream_status(occupancy={HOSTILE: 1}), yard: down})
        page = visit(config, http_credentials={"username": "", "password": "sesame"}, **NARROW)

        expect(page.locator(".tile .name")).to_have_text(["door", yard])
        expect(page.locator(".state")).to_have_text(["running", "connecting"])
        expect(page.locator(".cause").last).to_have_text("<i>refused</i>")
        expect(page.locator(".draw").last).to_be_enabled()
        expect(page.locator(".rates").first).to_have_text("9.8 of 10.0 frames/s · 13 ms · 2 dropped")
        expect(page.locator(".totals li")).to_have_text([f"{HOSTILE}1 inside1 entered", "gate2 left0 right"])
        expect(page.locator("#events li").first).to_contain_text(f"person 1 entered {HOSTILE}")
        expect(page.locator("#chart rect")).to_have_count(2)
        page.select_option("#chart-subject", label=f"door: {HOSTILE}")
        expect(page.locator("#legend li")).to_have_text(["entered1"])

        for place in [(50 / 320, 0.5), (0.5, 0.2), (0.9, 0.8)]:  # The box, the line and the zone.
            await_colour(page, *place)
        gate = config.streams["door"].lines["gate"]
        assert Segment(gate.start, gate.end).across(page.evaluate(PLACE_OF_TEXT, "right")) > 0
        assert not page.evaluate(IS_COLOURED_NEAR, [0.25, 160 / 240])
        outputs.publish("door", replace(analysed(100), frame=analysed(1).frame))
        await_colour(page, 0.25, 160 / 240)  # The trail between the two boxes.
    expect(page.locator("#alarm")).to_contain_text("does not answer")


def test_lines_and_zones_drawn_with_a_mouse_give_yaml_that_loads(visit, tmp_path):
    with beating(config := page_config()) as outputs:
        outputs.publish("door", analysed(0))
        page = visit(config, permissions=["clipboard-read", "clipboard-write"], **DESKTOP)
        page.click(".draw")
        place = places_on_picture(page)

        def drag(start, end):
            page.mouse.move(*place(*start))
            page.mouse.down()
            page.mouse.move(*place(*end), steps=3)
            page.mouse.up()

        drag((0.2, 0.3), (0.7, 0.6))
        drag((0.7, 0.6), (0.8, 1.05))
        line = pasted(page, tmp_path).lines["line1"]
        assert (line.start, line.end) == near((0.2, 0.3), (0.8, 1))

        page.click("#clear")
        page.check("[value=zone]")
        for corner in [(0.1, 0.1), (0.5, 0.1), (0.9, 0.1)]:
            page.mouse.click(*place(*corner))
        expect(page.locator("#copy")).to_be_disabled()
        page.click("#undo")
        page.mouse.click(*place(0.4, 0.8))
        for name in (HOSTILE, "no", "01", 'a: "b" #c\\', "Café 🚪", "${HOME}"):
            page.fill("#shape-name", name)
            assert pasted(page, tmp_path).zones[name].polygon == near((0.1, 0.1), (0.5, 0.1), (0.4, 0.8))
        page.click("#copy")
        expect(page.locator("#copy")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == page.locator("#yaml").input_value()


def test_a_phone_fits_the_page_fetches_only_what_is_in_view_and_draws_by_touch(visit, tmp_path):
    names = ["door", *(f"a-camera-with-a-rather-long-name-{number}" * 2 for number in range(7))]
    with beating(config := page_config(dict.fromkeys(names, DOOR))) as outputs:
        for name in names:
            outputs.publish(name, analysed(0, events=[crossing()]))
        page = visit(config, **PHONE)
        expect(page.locator(".draw").first).to_be_enabled()
        expect(page.locator(".draw").last).to_be_disabled()
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.locator(".draw").first.tap()
        page.tap("[value=mask]")
        corners, place = [(0.2, 0.2), (0.8, 0.25), (0.7, 0.9), (0.1, 0.7)], places_on_picture(page)
        for corner in corners:
            page.touchscreen.tap(*place(*corner))
        assert pasted(page, tmp_path).masks["mask1"].polygon == near(*corners)
