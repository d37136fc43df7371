"""Long runs.

python benchmarks/soak.py core [HOURS]       simulated hours through the core
python benchmarks/soak.py daemon [MINUTES]   real minutes of the daemon on a busy bus
python benchmarks/soak.py viewers            the frame rate with and without five viewers
python benchmarks/soak.py standing           the daemon's load while the truck stands
"""

import gc
import socket
import subprocess
import sys
import tempfile
import threading
import time
from array import array
from contextlib import contextmanager
from pathlib import Path

import can
import numpy as np

from edgeclean.bench.measure import FRAME_RATE, SPEED_MPS, Loop
from edgeclean.cli.common import start_logging
from edgeclean.core.control import TICK_S
from edgeclean.daemon.service import Daemon
from edgeclean.sim.rig import running, virtual_profile
from edgeclean.sim.route import Route, scatter
from edgeclean.sim.scenery import SimulatedCamera
from edgeclean.sim.score import Judge
from edgeclean.sim.trial import Trial
from edgeclean.sim.truck import PAPER_LENS, PERIOD_S, WIDE_LENS, example_profile, frames_due

VIEWER = """
import sys, time, urllib.request as web
while True:
    for _ in range(4):
        for name in ("status.json", "camera.jpg", "seen.jpg", "memory.jpg"):
            web.build_opener(web.ProxyHandler({})).open(sys.argv[1] + name).read()
    time.sleep(0.3)
"""


def memory_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def core(hours=8):
    route = Route(3600 * hours, lambda t: np.minimum(t, 3.5 + 0.4 * np.sin(t / 9)), lambda s: np.sin(s / 30) / 80)
    trial = Trial(example_profile(), WIDE_LENS, route, scatter(route, 1, 40))
    rows, each = np.ones((int(route.time_s[-1] / TICK_S) + 1, 4)), round(3600 / TICK_S)
    for number, decision in enumerate(trial.decisions()):
        now_s = decision.motion.time_s
        rows[number] = now_s, *decision.percents
        if number % each == 0 and number:
            steps = [
                (after.place_m - before.place_m) * np.exp(-1j * before.heading_rad)
                for pose_at in (route.pose, lambda time_s: trial.core.odometry.at(time_s).pose)
                for before, after in [(pose_at(now_s - 3), pose_at(now_s))]
            ]
            print(f"{decision.motion.distance_m / 1000:.1f} km: {memory_mb():.1f} MB,", end=" ")
            print(f"{100 * abs(steps[0] - steps[1]):.1f} cm out over the last 3 s", flush=True)
    print(Judge(route, trial.profile.actuators, rows[:, 0], rows[:, 1:]).score(trial.litter).headline)


@contextmanager
def daemon_on_a_bus(speed_mps, others_a_beat=0):
    """Yields the daemon and the times of its requests. Here Python drops the traffic that a kernel would."""
    with tempfile.TemporaryDirectory() as folder:
        profile, loop, times_s = virtual_profile(Path(folder), PAPER_LENS), Loop(PAPER_LENS), array("d")
        daemon = Daemon(profile, camera=lambda: SimulatedCamera(loop, lambda _: 0, FRAME_RATE))
        beats = [frames_due(profile.vehicle, beat, speed_mps, 0) for beat in range(5)]
        others = [can.Message(arbitration_id=0x18F10000 + (n << 8), data=bytes(8)) for n in range(others_a_beat)]

        def truck():
            with can.Bus(profile.can.channel, "virtual") as bus:
                beat, began_s = 0, time.monotonic()
                while not daemon.stop.wait(max(began_s + beat * PERIOD_S - time.monotonic(), 0)):
                    for message in beats[beat % 5] + others:
                        bus.send(message)
                    times_s.extend(
                        m.timestamp for m in iter(lambda: bus.recv(0), None) if m.arbitration_id == 0x0CFF6180
                    )
                    beat += 1

        sys.setswitchinterval(0.001)
        gc.freeze()
        with running(daemon):
            threading.Thread(target=truck, name="truck").start()
            time.sleep(5)
            yield daemon, times_s


def frame_rate(daemon, seconds):
    return np.mean([time.sleep(2) or daemon.status()["frames_per_s"] for _ in range(int(seconds / 2))])


def daemon(minutes=30):
    with daemon_on_a_bus(SPEED_MPS, 40) as (running_, times_s):
        frame_rate(running_, 20)
        before_mb, rate = memory_mb(), frame_rate(running_, 60 * minutes)
        print(f"{rate:.1f} frames a second; memory from {before_mb:.1f} to {memory_mb():.1f} MB")
    gaps_ms = 1000 * np.percentile(np.diff(times_s[:-1]), (50, 99.9, 100))
    print("command gap: median {:.1f} ms, 99.9th percentile {:.1f} ms, longest {:.1f} ms".format(*gaps_ms))


def viewers():
    with daemon_on_a_bus(SPEED_MPS) as (running_, _):
        alone = frame_rate(running_, 12)
        with subprocess.Popen([sys.executable, "-c", VIEWER, running_.address]) as four:
            rates = []
            for _ in range(3):
                with socket.create_connection(("127.0.0.1", int(running_.address.split(":")[2][:-1]))) as stalled:
                    stalled.sendall(b"GET /camera.jpg HTTP/1.1\r\n")
                    rates.append(frame_rate(running_, 4))
            four.kill()
    print(f"{alone:.1f} frames a second alone, and {np.mean(rates):.1f} with five viewers")


def standing():
    with daemon_on_a_bus(0):
        truck = time.pthread_getcpuclockid(next(each.ident for each in threading.enumerate() if each.name == "truck"))
        busy_s = time.process_time() - time.clock_gettime(truck)
        time.sleep(10)
        print(f"{(time.process_time() - time.clock_gettime(truck) - busy_s) / 10:.1%} of a core")


if __name__ == "__main__":
    start_logging(quiet=True)
    {job.__name__: job for job in (core, daemon, viewers, standing)}[sys.argv[1]](*map(float, sys.argv[2:]))
