"""The three pages, in real Chromium. Set SHOTS to a folder to keep screenshots."""

import os
import socket
import subprocess
import sys
from datetime import datetime

import cv2
import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from edgeclean.sim.rig import running
from edgeclean.sim.truck import example_profile
from edgeclean.vision.calibration import Calibration
from tests.helpers import SMALL_CAMERA, edgeclean, program, until
from tests.truck.test_daemon import Rig
from tests.truck.test_shifts import entry, write_shift

NAMES = ["<b>x</b>", "=1+1", "vacuum"]
TOOLS = [
    {**tool.model_dump(), "name": name, "collects_from": []} for tool, name in zip(example_profile().actuators, NAMES)
]


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for (
        flag
    ) in "headless no-sandbox disable-gpu disable-quic disable-background-networking disable-component-update".split():
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def text(browser, selector):
    return browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector)


def fits_a_phone_and_a_desk(browser, name):
    for width, height in ((390, 2100), (1280, 1000)):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
        if os.environ.get("SHOTS"):
            browser.save_screenshot(f"{os.environ['SHOTS']}/{name}-{width}.png")


def test_the_live_view_shows_the_work_beside_a_stalled_viewer_and_says_when_contact_is_lost(browser, tmp_path):
    rig = Rig(tmp_path, actuators=TOOLS)
    with running(rig.daemon, rig.truck), socket.create_connection(
        ("127.0.0.1", int(rig.daemon.address[17:-1]))
    ) as stalled:
        stalled.sendall(b"GET /camera.jpg HTTP/1.1\r\n")
        browser.get(rig.daemon.address)
        until(lambda: text(browser, "#mode") == ["Auto"] and rig.daemon.decision.motion.distance_m > 6)
        until(lambda: [image.get_property("naturalWidth") for image in find(browser, "img")] == [640, 496, 360])
        assert text(browser, "#tools td:first-child") == NAMES and not find(browser, "#tools b")
        fits_a_phone_and_a_desk(browser, "live")
        sources = browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
        assert all(source.startswith(rig.daemon.address) for source in sources)
        rig.plugged = False
        until(lambda: "No picture" in text(browser, "#reason")[0])
    until(lambda: text(browser, "#mode") == ["No contact"])


def test_the_report_stands_alone_with_its_baseline_and_map(browser, tmp_path, replayed):
    rng = np.random.default_rng(0)
    for day in range(1, 7):
        route = [
            (52 + 0.01 * np.sin(n / 19) + day / 300, 4.3 + n / 1500, int(rng.poisson(1 + 8 * (30 < n < 50))))
            for n in range(120)
        ]
        lines = "".join(entry(position=position, litter=litter, met=litter) for *position, litter in route)
        write_shift(tmp_path / "logs", lines, datetime(2027, 1, day, 6), actuators=TOOLS, name=f"<i>truck {day % 2}")
    edgeclean("report", tmp_path / "logs", "--out", tmp_path / "fleet.html", "--baseline", 80)
    browser.get((tmp_path / "fleet.html").as_uri())
    assert text(browser, "#energy, #litter") == ["50%", "100%"] and "at 80%" in text(browser, "#baseline")[0]
    assert text(browser, "#tools td:first-child") == NAMES and not find(browser, "td b, td i, [src], script")
    assert len(find(browser, "#map circle")) > 100 and len(find(browser, "#shifts tr")) == 7
    fits_a_phone_and_a_desk(browser, "report")
    edgeclean("report", replayed, "--out", tmp_path / "one.html")
    browser.get((tmp_path / "one.html").as_uri())
    assert "Litter along the route" in text(browser, "h2") and not find(browser, "#map")


def test_clicking_marks_shows_a_slip_and_saves_a_calibration(browser, tmp_path, drive):
    picture = cv2.imread(str(drive / "frames/000050.jpg"))
    ground_m = np.array([(6.2, 1.2), (6.2, -1.2), (10.5, 1.6), (10.5, -1.6), (8.4, 0.7), (6.9, -0.2)])
    for spot in SMALL_CAMERA.to_pixels(ground_m).round().astype(int).tolist():
        cv2.drawMarker(picture, spot, (255, 255, 255), markerSize=9)
    cv2.imwrite(str(tmp_path / "frame.png"), picture)
    command = [sys.executable, "-m", "edgeclean", "calibrate", "--image", "frame.png", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            browser.get(server.stdout.readline().split()[1])
            fits_a_phone_and_a_desk(browser, "calibrate")
            (canvas,) = find(browser, "#frame")
            until(lambda: canvas.get_property("width") == 960)
            for (u, v), (x_m, y_m) in zip(
                SMALL_CAMERA.to_pixels(ground_m), ground_m + np.outer(np.arange(6) == 4, (0, 0.3))
            ):
                left, top, width = browser.execute_script(
                    "const b = arguments[0].getBoundingClientRect(); return [b.left, b.top, b.width]", canvas
                )
                place = {
                    "x": left + (u + 0.5) * width / 960,
                    "y": top + (v + 0.5) * width / 960,
                    "button": "left",
                    "clickCount": 1,
                }
                for kind in ("mousePressed", "mouseReleased"):
                    browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, **place})
                ActionChains(browser).send_keys(Keys.ARROW_RIGHT, Keys.ARROW_DOWN).perform()
                for box, metres in zip(find(browser, "input")[-2:], (x_m, y_m)):
                    box.send_keys(f"{metres:g}".replace(".", ","))
            until(lambda: "point 5 at" in text(browser, "#verdict")[0])
            assert not find(browser, "#save")[0].is_enabled()
            find(browser, "input")[9].send_keys(Keys.BACKSPACE, "0.7")
            until(lambda: "Leave-one-out" in text(browser, "#verdict")[0] and find(browser, "#save")[0].is_enabled())
            assert find(browser, "#preview")[0].get_property("naturalWidth") == 496
            fits_a_phone_and_a_desk(browser, "calibrate")
            find(browser, "#save")[0].click()
            until(lambda: "Saved" in text(browser, "#verdict")[0])
            assert server.wait(30) == 0
        finally:
            server.kill()
    assert Calibration.load(tmp_path / "calibration.json").to_ground(SMALL_CAMERA.to_pixels(ground_m)) == pytest.approx(
        ground_m, abs=0.04
    )
