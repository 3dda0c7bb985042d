"""The emulated Arm card: its disk image, QEMU's command line, and its boot script.

The image holds Debian 11. It is built once, and kept in the user's cache.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from hosts.lab import files
from hosts.lab.topology import GUEST_MANAGEMENT_LINK, Node
from store.errors import UserError
from store.records import digest
from store.status_line import long_step

_RECIPE = Path(__file__).resolve().with_name("build-image.sh")
_MIRROR_VARIABLE = "NICBENCH_DEBIAN_MIRROR"
#: With fixed addresses, QEMU translates a program once and not at each start.
_KERNEL_ARGUMENTS = (
    "console=ttyAMA0 quiet panic=-1 norandmaps mitigations=off cryptomgr.notests net.ifnames=0"
)
#: A second core doubles what QEMU spends on each process, and takes a CPU from the client.
_CORES = 1
_MEMORY_MIB = 2048


def image_folder() -> Path:
    """Return where the image of the present recipe is, or will be."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "nicbench" / f"arm-{digest(_RECIPE.read_text())}"


def ensure_image(search_path: str) -> Path:
    """Return the folder with `kernel`, `initramfs` and `disk`, building them if they are missing."""
    image = image_folder()
    if image.is_dir():
        return image
    try:
        image.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(image.parent / "arm.lock"):
            if not image.is_dir():
                with long_step("Building the emulated Arm card's image, once (about a minute)"):
                    _build_image(image, search_path)
    except OSError as error:
        raise UserError(
            f"cannot keep the Arm card's image in {image.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to another folder."
        ) from None
    return image


def _build_image(image: Path, search_path: str) -> None:
    scratch = image.with_name("arm.unfinished")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    command = ["sh", str(_RECIPE)]
    if mirror := os.environ.get(_MIRROR_VARIABLE):
        command.append(f"deb {mirror} bullseye main")
    try:
        build = subprocess.run(
            command,
            cwd=scratch,
            env=os.environ | {"PATH": search_path, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if build.returncode:
            last_lines = "\n".join(f"  {line[:200]}" for line in build.stdout.splitlines()[-8:])
            raise UserError(
                f"the Arm card's image could not be built:\n{last_lines}\nIt needs 1.5 GB of disk and a "
                "mirror that has Debian 11. To use another, such as Debian's archive, set "
                f"{_MIRROR_VARIABLE}."
            )
        scratch.rename(image)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def qemu_command(image: Path, node: Node) -> str:
    """Return the command that runs the card, in the lab's folder and outer namespace.

    Its output is the card's console.
    """
    n = node.number
    disks = {"root": str(image / "disk").replace(",", ",,"), "boot": f"h{n}.sh"}
    words = [
        *("qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a72", "-accel", "tcg"),
        *("-smp", _CORES, "-m", _MEMORY_MIB, "-nodefaults", "-display", "none", "-no-reboot"),
        *("-serial", "stdio", "-kernel", image / "kernel", "-initrd", image / "initramfs"),
        *("-append", _KERNEL_ARGUMENTS, "-device", "virtio-rng-pci"),
    ]
    for name, file in disks.items():
        words += ["-drive", f"if=none,id={name},format=raw,readonly=on,file={file}"]
        words += ["-device", f"virtio-blk-pci,drive={name}"]
    for index, tap in enumerate((f"m{n}", f"d{n}")):
        words += ["-netdev", f"tap,id={tap},ifname={tap},script=no,downscript=no"]
        mac = f"02:00:00:00:{index:02x}:{n:02x}"
        words += ["-device", f"virtio-net-pci,netdev={tap},mac={mac},romfile="]
    return shlex.join(map(str, words))


def boot_script(folder: Path, node: Node, prepare: str) -> str:
    """Return the card's first process. Its disk is read-only, so every lab finds it as new."""
    key = shlex.quote((folder / f"h{node.number}.key").read_text())
    authorized = shlex.quote((folder / "authorized_keys").read_text())
    routes = "".join(f"ip route add {route}\n" for route in node.routes)
    return f"""set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mkdir /dev/shm
for at in /dev/shm /tmp; do mount -t tmpfs memory $at; done
mount -t tmpfs -o mode=755 memory /run
ln -s /proc/self/fd /dev/fd
for each in 0:stdin 1:stdout 2:stderr; do ln -s fd/${{each%:*}} /dev/${{each#*:}}; done
mkdir -m 755 /run/sshd /run/home
mkdir -m 1777 {files.WORKDIR}
echo {node.name} >/proc/sys/kernel/hostname
modprobe -a virtio_net virtio_rng tun
ip -batch - <<END
link set lo up
link set eth0 name {GUEST_MANAGEMENT_LINK} up
link set eth1 name data0 up
address add {node.management}/24 dev {GUEST_MANAGEMENT_LINK}
address add {node.address}/24 dev data0
END
{routes}(umask 077; printf %s {key} >/run/host_key)
printf %s {authorized} >/run/authorized_keys
cat >/run/sshd_config <<END
{files.sshd_config(node)}END
{prepare}
exec /usr/sbin/sshd -D -e -f /run/sshd_config
"""
