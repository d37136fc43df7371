"""The installed service, under real systemd, on real SocketCAN."""

import os
import shutil
import subprocess

from edgeclean.sim.truck import WIDE_LENS
from tests.helpers import ROOT
from tests.system.guest import boot


def test_the_service_installs_survives_faults_and_always_hands_back(tmp_path):
    stage = ROOT / "build/stage"  # not under /tmp, which the guest's systemd may empty
    shutil.rmtree(stage, ignore_errors=True)
    options = {"cwd": ROOT, "check": True, "env": {**os.environ, "DESTDIR": str(stage), "CPU_ONLY": "1"}}
    subprocess.run(["make", "wheels", f"WHEELS={tmp_path / 'wheels'}"], **options)
    subprocess.run(["make", "install", f"WHEELS={tmp_path / 'wheels'}"], **options)
    profile = stage / "etc/edgeclean/edgeclean.toml"
    mine = profile.read_text().replace("listen_only = true", "listen_only = false")
    mine = mine.replace("[camera]", '[camera]\nproducer = "/opt/edgeclean/viky.cti"\nserial = "absent"')
    profile.write_text(mine)
    WIDE_LENS.save(profile.with_name("calibration.json"))
    subprocess.run(["make", "install", f"WHEELS={tmp_path / 'wheels'}"], **options)
    assert profile.read_text() == mine
    (stage / "opt/edgeclean/viky.cti").symlink_to(
        next(stage.rglob("genicam/*.cti")).relative_to(stage / "opt/edgeclean")
    )

    log, journal = boot(
        tmp_path, f"{stage}/opt/edgeclean/venv/bin/python tests/system/service_scenario.py {ROOT} {stage}"
    )
    print(log, journal)
    assert log.count("ok:") == 8 and "Watchdog timeout" in journal
