"""Boots Debian's own kernel under QEMU's software emulation, for what this kernel may lack.

The guest has no network. It sees this machine's files, keeps its changes to them in memory, and
can write to one folder. It proves function, never speed.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
_PACKAGES = {"qemu-system-x86_64": "qemu-system-x86", "busybox": "busybox", "depmod": "kmod"}
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nicbench/guest"
#: A tenth of the package. The rest is drivers and file systems that the guest has no use for.
_MODULES = (
    *("arch", "crypto", "lib", "net", "fs/9p", "fs/netfs", "fs/*cache", "fs/overlayfs"),
    *("drivers/virtio", "drivers/net/veth.*", "drivers/net/tun.*"),
)
_TO_MOUNT_ROOT = ("virtio_pci", "9pnet_virtio", "9p", "overlay")

_INIT = """#!/busybox sh
set -e
/busybox mkdir /proc /sys /lower /memory /new
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
for module in /modules/*; do /insmod $module; done
share="-t 9p -o trans=virtio,version=9p2000.L,msize=512000"
/busybox mount $share,ro,cache=loose root /lower
/busybox mount -t tmpfs -o mode=755 memory /memory
/busybox mkdir /memory/upper /memory/work
/busybox mount -t overlay -o lowerdir=/lower,upperdir=/memory/upper,workdir=/memory/work root /new
/busybox mount $share folder /new{folder}
/busybox mkdir -p /new/usr/lib/modules
/busybox mount --bind /lower{modules} /new/usr/lib/modules
/busybox mount -t devtmpfs dev /new/dev
exec /busybox switch_root /new /bin/sh {folder}/guest.sh
"""
_GUEST = """export PATH={path} HOME=/root LANG=C.UTF-8 UNPACKED={kernel}
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t securityfs security /sys/kernel/security
mount -t tmpfs run /run
mkdir /dev/shm
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
for stream in 0:stdin 1:stdout 2:stderr; do ln -s /proc/self/fd/${{stream%:*}} /dev/${{stream#*:}}; done
modprobe tun
cd {cwd} && {command} </dev/null >{folder}/guest.log 2>&1
echo $? >{folder}/status
echo o >/proc/sysrq-trigger
sleep 60
"""


def require():
    if platform.machine() != "x86_64" or platform.freedesktop_os_release()["ID"] != "debian":
        pytest.skip("the guest runs Debian's amd64 kernel, which only Debian on x86-64 can fetch")
    if missing := [name for tool, name in _PACKAGES.items() if not shutil.which(tool, path=_PATH)]:
        pytest.skip(f"not installed: {', '.join(missing)}. `./run test` installs them")


def run(command, folder, cwd, timeout_s):
    """Run a command as the guest's root. Its output goes to `folder/guest.log`."""
    kernel = _kernel()
    (image,) = kernel.glob("boot/vmlinuz-*")
    quoted = {"folder": shlex.quote(str(folder)), "cwd": shlex.quote(str(cwd))}
    script = _GUEST.format(
        path=shlex.quote(_PATH),
        kernel=shlex.quote(str(kernel)),
        command=shlex.join(command),
        **quoted,
    )
    (folder / "guest.sh").write_text(script)
    init = _INIT.format(modules=shlex.quote(str(kernel / "lib/modules")), **quoted)
    (folder / "initramfs").write_bytes(_initramfs(kernel, init))
    share = "local,security_model=none,multidevs=remap,mount_tag="
    console = _output(
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Westmere,+rdrand", "-m", "1536"),
        # The guest's clock counts its instructions, so a busy machine sets off none of its time-outs.
        *("-icount", "shift=2"),
        *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"),
        *("-kernel", image, "-initrd", folder / "initramfs"),
        # With fixed addresses, QEMU translates a program once and not at each start.
        *("-append", "console=ttyS0 quiet panic=-1 norandmaps mitigations=off cryptomgr.notests"),
        *("-virtfs", f"{share}root,path=/,readonly=on"),
        *("-virtfs", f"{share}folder,path={str(folder).replace(',', ',,')}"),
        timeout=timeout_s,
    )
    status, log = (_text(folder / name) for name in ("status", "guest.log"))
    assert status == "0\n", (
        f"the guest failed:\n{console.decode(errors='replace')[-2000:]}\n{log[-4000:]}"
    )


def _kernel():
    """The kernel, and AppArmor's tools under `apparmor/`: fetched once, and never installed."""
    if _CACHE.is_dir():
        return _CACHE
    _CACHE.parent.mkdir(parents=True, exist_ok=True)
    depends = _output("apt-cache", "depends", "linux-image-amd64").decode()
    with tempfile.TemporaryDirectory(dir=_CACHE.parent) as scratch:
        _output(
            "apt-get",
            "download",
            re.search(r"linux-image-\d\S+", depends)[0],
            "apparmor",
            cwd=scratch,
        )
        root = Path(scratch, "root")
        root.mkdir()
        wanted = ["*/vmlinuz-*", "*/modules.*", *(f"*/kernel/{name}" for name in _MODULES)]
        unpack = 'dpkg-deb --fsys-tarfile linux-*.deb | tar -x -C root --wildcards "$@"'
        # Which of these folders exist varies by version, and tar fails on any that does not.
        _output("sh", "-c", f"{unpack}; ls root/boot/vmlinuz-*", "sh", *wanted, cwd=scratch)
        _output("sh", "-c", "dpkg-deb --extract apparmor_*.deb root/apparmor", cwd=scratch)
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        _output("depmod", "--basedir", root, _version(root))
        root.rename(_CACHE)
    return _CACHE


def _version(kernel):
    return next(kernel.glob("lib/modules/*")).name


def _initramfs(kernel, init):
    """busybox, insmod, their libraries, and the modules with which the root is mounted."""
    order = _output(
        *("modprobe", "--dirname", kernel, "--set-version", _version(kernel)),
        *("--show-depends", "--all", *_TO_MOUNT_ROOT),
    )
    modules = dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", order.decode(), re.M))
    files = {f"modules/{n:02}-{Path(path).name}": path for n, path in enumerate(modules)}
    for program in ("busybox", "insmod"):
        files[program] = shutil.which(program, path=_PATH)
        linked = subprocess.run(["ldd", files[program]], capture_output=True, text=True).stdout
        files |= {path[1:]: path for path in re.findall(r"(/\S+) \(0x", linked)}
    with tempfile.TemporaryDirectory() as root:
        for name, source in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, Path(root, name))
        Path(root, "init").write_text(init)
        Path(root, "init").chmod(0o755)
        return _output("sh", "-c", "find . | busybox cpio -o -H newc", cwd=root)


def _output(*command, **options):
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {"PATH": _PATH},
        **options,
    )
    assert done.returncode == 0, f"{command[0]} failed: {done.stderr.decode(errors='replace')}"
    return done.stdout


def _text(path):
    return path.read_text(errors="replace") if path.exists() else ""
