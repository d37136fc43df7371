"""Real GigE Vision packets. Discovery broadcasts, so everything runs in a new, empty network namespace."""

import subprocess
import sys

from tests.helpers import ROOT, program


def test_the_daemon_streams_bayer_through_harvesters_and_recovers_by_itself(tmp_path):
    program("arv-fake-gv-camera-0.8")
    flags = subprocess.check_output([program("pkg-config"), "--cflags", "--libs", "aravis-0.8"], text=True).split()
    source = ROOT / "tests/system/aravis_producer.c"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-Wl,-z,nodelete", source, "-o", tmp_path / "aravis.cti", *flags], check=True
    )
    command = [
        "unshare",
        "--net",
        "--pid",
        "--kill-child",
        sys.executable,
        "-m",
        "tests.system.gige_scenario",
        tmp_path,
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=240)
    print(done.stdout)
    assert done.returncode == 0 and "losing packets: seeing" in done.stdout, done.stderr
