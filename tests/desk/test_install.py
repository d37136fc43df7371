import os
import subprocess

import pytest

from tests.helpers import ROOT, program

UNITS = sorted((ROOT / "systemd").glob("edgeclean*"))
# Each of these is in the manual of systemd 237, which JetPack 4.6 has.
IN_237 = """After CapabilityBoundingSet Description Environment EnvironmentFile ExecStart ExecStartPre ExecStopPost
    LimitCORE LockPersonality Nice NoNewPrivileges PathExists PrivateTmp ProtectControlGroups ProtectHome
    ProtectKernelModules ProtectSystem RemainAfterExit Restart RestartPreventExitStatus RestartSec
    RestrictAddressFamilies RestrictNamespaces RuntimeDirectory StartLimitIntervalSec StateDirectory
    SupplementaryGroups TimeoutStartSec TimeoutStopSec Type UMask User WantedBy Wants WatchdogSec""".split()


def test_the_units_use_only_what_systemd_237_has_and_pass_verify(tmp_path):
    for unit in UNITS:
        settings = [line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line and line[0] != "#"]
        assert {key for key, _ in settings} <= set(IN_237) and ["Type", "exec"] not in settings
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/edgeclean/venv/bin/python", "/bin/true"))
    done = subprocess.run([program("systemd-analyze"), "verify", *tmp_path.glob("edgeclean*")], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("release", "words"),
    [("# R32 (release)", "cp38 tensorrt wheel"), ("# R36 (release)", "libnvinfer"), ("", "not a Jetson")],
)
def test_the_installer_names_what_is_missing_and_changes_nothing(tmp_path, release, words):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text(release)
    done = subprocess.run(
        ["make", "install"], cwd=ROOT, env={**os.environ, "DESTDIR": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode and words in done.stderr and "Nothing was changed" in done.stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["etc", "nv_tegra_release"]
