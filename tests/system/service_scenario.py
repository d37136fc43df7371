"""Run by test_service.py as root inside the QEMU guest, and nowhere else. It plays the truck on can1."""

import re
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

REQUEST, STATUS, CLAIM = 0x0CFF6180, 0x18FF6480, 0x18EEFF80
TRUCK = {0x18FEF100: "ff0007", 0x18F00503: "ffffff7e", 0x18FF6021: "fd"}  # 7 km/h, first gear, switch on
heard = []


def sh(command):
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def wire(name):
    line = socket.socket(socket.AF_CAN, socket.SOCK_RAW, socket.CAN_RAW)
    line.bind((name,))
    return line


def talk(line):
    while True:
        for number, data in TRUCK.copy().items():
            with suppress(OSError):
                line.send(struct.pack("=IB3x8s", number | 1 << 31, 8, bytes.fromhex(data).ljust(8, b"\xff")))
        time.sleep(0.25)


def listen(line):
    while True:
        number, data = struct.unpack("=I4x8s", line.recv(16))
        heard.append((number & 0x1FFFFFFF, data))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up; last heard {heard[-6:]}"
        time.sleep(0.1)


def requests():
    """Each is enable, the first tool's raw level, and the counter."""
    return [(data[6] & 3, data[0], data[7] & 15) for number, data in heard if number == REQUEST]


def sweeps(story):
    heard.clear()
    wait_for(lambda: [request[:2] for request in requests()[-20:]] == [(1, 250)] * 20)
    print("ok:", story, flush=True)


def main_process():
    return sh("systemctl show edgeclean --property MainPID --value")


def install(source, stage):
    sh(f"mkdir -p /opt/edgeclean /etc/edgeclean && mount --bind {stage}/opt/edgeclean /opt/edgeclean")
    sh(f"cp {stage}/etc/edgeclean/* /etc/edgeclean/")
    sh(
        "chmod o+x " + " ".join(map(str, Path(sys.executable).resolve().parents))
    )  # this machine's Python may be root's own
    for unit in Path(source, "systemd").glob("edgeclean*"):
        # None of this machine's own services may start; and emulation is about twenty times slower than a TX2.
        extra = "[Service]\nProtectHome=read-only\nWatchdogSec=10\nTimeoutStartSec=240\nTimeoutStopSec=90\n"
        Path(f"/etc/systemd/system/{unit.name}.d").mkdir()
        Path(f"/etc/systemd/system/{unit.name}.d/test.conf").write_text(
            "[Unit]\nDefaultDependencies=no\n" + extra * (unit.name == "edgeclean.service")
        )
    sh(f"CPU_ONLY=1 {source}/systemd/install.sh service")


def main(source, stage):
    assert Path("/job/job.service").exists(), "this is not the test guest"
    install(source, stage)
    assert "restart-ms 100" in sh("ip -details link show can0")
    sh("ip link set lo up && ip link set can1 up type can bitrate 250000")
    for job in (talk, listen):
        threading.Thread(target=job, args=(wire("can1"),), daemon=True).start()
    sh("systemctl start edgeclean")
    sweeps("with no camera it sweeps")
    counters, process = [counter for *_, counter in requests()[-20:]], main_process()
    assert all((after - before) % 16 == 1 for before, after in zip(counters, counters[1:]))
    status = Path(f"/proc/{process}/status").read_text()
    assert re.search(r"CapEff:\s0{16}", status) and not re.search(r"Uid:\s0\s", status)
    assert re.search(r" / / ro\b", Path(f"/proc/{process}/mountinfo").read_text())

    for step_s in (3600, -7200):
        time.clock_settime(time.CLOCK_REALTIME, time.time() + step_s)
        sweeps("wall-clock step")
    sh("ip link set can0 down && sleep 2 && ip link set can0 up")
    sweeps("link down and up")
    heard.clear()
    wire("can0").send(struct.pack("=IB3x8s", 0x20000040, 8, bytes(8)))
    wait_for(lambda: CLAIM in dict(heard))
    sweeps("bus-off")

    # The queue holds frames for 12 s. The driver switches off meanwhile, and none of them may come out.
    sh("tc qdisc add dev can0 root netem delay 12s limit 10")
    time.sleep(1)
    heard.clear()
    TRUCK[0x18FF6021] = "fc"
    time.sleep(14)
    sh("tc qdisc del dev can0 root")
    wait_for(lambda: STATUS in dict(heard))
    assert not any(enable for enable, *_ in requests()), requests()
    TRUCK[0x18FF6021] = "fd"
    sweeps("full queue, with no stale command")
    assert main_process() == process

    sh(f"kill -STOP {process}")
    wait_for(lambda: requests()[-1][0] == 0)
    sweeps("hung, handed back and restarted")
    assert main_process() != process
    sh("systemctl stop edgeclean")
    assert requests()[-1][0] == 0 and list(Path("/var/lib/edgeclean/shifts").glob("*.jsonl"))
    sh(f"umount /opt/edgeclean && {source}/systemd/install.sh uninstall")
    assert Path("/etc/edgeclean/edgeclean.toml").exists() and not Path("/etc/systemd/system/edgeclean.service").exists()
    print("ok: stopped and uninstalled")


if __name__ == "__main__":
    main(*sys.argv[1:])
