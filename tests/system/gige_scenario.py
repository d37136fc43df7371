"""Run by test_gige.py, inside a network namespace that holds nothing but loopback."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from edgeclean.camera.sources import sample_frames
from edgeclean.core.faults import Cause
from edgeclean.daemon.service import Daemon
from edgeclean.sim.rig import running, virtual_profile
from edgeclean.sim.route import Route
from edgeclean.sim.truck import PAPER_LENS, Truck
from tests.helpers import until


@contextmanager
def camera(*options):
    with subprocess.Popen(["arv-fake-gv-camera-0.8", "-i", "127.0.0.1", "-s", "GV01", *options]) as process:
        try:
            yield
        finally:
            process.kill()


def main(folder):
    assert subprocess.check_output(["ip", "address", "show", "up"]) == b"", "this is not a new network namespace"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    settings = {"producer": folder / "aravis.cti", "pixel_format": "BayerRG8", "frame_rate": 10}
    profile = virtual_profile(folder, PAPER_LENS, camera={**settings, "features": {"Width": 1920, "Height": 1200}})
    with camera():
        time.sleep(1)
        frame = sample_frames(profile.camera, 3)[-1]
        assert (frame.pixels.shape, frame.layout) == ((1200, 1920), "BayerRG") and frame.pixels.std() > 0
    daemon, truck = Daemon(profile), Truck(profile, Route(300, lambda _: 2.0))

    def blind():
        until(lambda: daemon.decision.cause is Cause.NO_PICTURE and truck.percents[-1:] == [[100, 100, 100]])

    def seeing():
        daemon.latencies.clear()
        until(lambda: len(daemon.latencies) > 10 and Cause.NO_PICTURE not in daemon.decision.faults, 90)

    with running(daemon, truck):
        blind()
        print("absent at boot: sweeping")
        for options, story in (((), "plugged in"), ((), "restarted"), (("-r", "0.2"), "losing packets")):
            with camera(*options):
                began_s = time.monotonic()
                seeing()
                print(f"{story}: seeing after {time.monotonic() - began_s:.1f} s")
            blind()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
