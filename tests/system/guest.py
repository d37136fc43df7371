"""Boots this machine's own files, read-only, in QEMU under Debian's kernel, with systemd and two CAN cards."""

import shutil
import subprocess

from tests.helpers import ROOT, program

MODULES = "virtio_pci 9pnet_virtio 9p overlay autofs4 can_raw sch_netem kvaser_pci".split()
INIT = """#!/busybox sh
/busybox mkdir -p /bin /host /ram /guest && /busybox --install -s /bin
for module in /modules/*; do insmod $module; done
share() { mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000$3 $1 $2; }
share host /host ,ro,cache=loose
mount -t tmpfs ram /ram && mkdir /ram/upper /ram/work
mount -t overlay -o lowerdir=/host,upperdir=/ram/upper,workdir=/ram/work guest /guest
mkdir -p /guest/job && share job /guest/job
rm -f /guest/.dockerenv
cp /guest/job/job.service /guest/etc/systemd/system/
exec switch_root /guest /lib/systemd/systemd --unit=job.service
"""
JOB = """[Unit]
DefaultDependencies=no
Wants=systemd-journald.service
After=systemd-journald.service
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
WorkingDirectory={root}
ExecStart=/bin/sh -c '{command} > /job/log 2>&1; journalctl --no-pager -u "edgeclean*" > /job/journal'
"""


def kernel():
    """Unpacked, not installed."""
    folder = ROOT / "build/kernel"
    if not (folder / "boot").exists():
        folder.mkdir(parents=True, exist_ok=True)
        depends = subprocess.check_output(["apt-cache", "depends", "linux-image-amd64"], text=True).split()
        subprocess.run(["apt-get", "download", depends[depends.index("Depends:") + 1]], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", next(folder.glob("*.deb")), folder], check=True)
        subprocess.run([program("depmod"), "-b", folder, next(folder.glob("lib/modules/*")).name], check=True)
    return folder, next(folder.glob("lib/modules/*")).name


def boot(scratch, command):
    """Run a shell command in the guest, and return its output and the edgeclean units' journal."""
    (folder, version), image, job = kernel(), scratch / "image", scratch / "job"
    (image / "modules").mkdir(parents=True)
    job.mkdir()
    listing = subprocess.check_output(
        [program("modprobe"), "-d", folder, "-S", version, "--show-depends", "-a", *MODULES], text=True
    )
    for number, path in enumerate(
        dict.fromkeys(line.split()[1] for line in listing.splitlines() if line.startswith("insmod"))
    ):
        shutil.copy(path, image / f"modules/{number:02d}.ko")
    shutil.copy(program("busybox"), image)
    (image / "init").write_text(INIT)
    (image / "init").chmod(0o755)
    (job / "job.service").write_text(JOB.format(root=ROOT, command=command))
    subprocess.run("find . | cpio --quiet -o -H newc > ../initrd", shell=True, cwd=image, check=True)
    machine = "-accel tcg -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt -smp 2 -m 1536 -nic none -nographic -no-reboot"
    cards = "-object can-bus,id=wire -device kvaser_pci,canbus=wire -device kvaser_pci,canbus=wire"
    subprocess.run(
        [
            *(program("qemu-system-x86_64"), *machine.split(), *cards.split()),
            *("-kernel", folder / f"boot/vmlinuz-{version}", "-initrd", scratch / "initrd"),
            *("-append", "console=ttyS0 quiet panic=-1"),
            *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
            *("-virtfs", f"local,path={job},mount_tag=job,security_model=none"),
        ],
        stdin=subprocess.DEVNULL,
        check=True,
        timeout=660,
    )
    return (job / "log").read_text(), (job / "journal").read_text()
