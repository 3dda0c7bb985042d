"""The emulated Arm card: QEMU's command line, and what the card does when it boots."""

import shlex
from pathlib import Path

from hosts.lab import files
from hosts.lab.network import MANAGEMENT_OF_GUEST, Node

#: With fixed addresses, QEMU translates a program once and not at each start.
_KERNEL = (
    "console=ttyAMA0 quiet panic=-1 norandmaps mitigations=off cryptomgr.notests net.ifnames=0"
)
#: A second core doubles what QEMU spends on each process, and takes a CPU from the client.
_CORES = 1
_MEMORY_MIB = 2048


def command(image: Path, node: Node) -> str:
    """To be run in the lab's folder, in its outer namespace. The console is its output."""
    n = node.number
    disks = {"root": str(image / "disk").replace(",", ",,"), "boot": f"h{n}.sh"}
    words = [
        *("qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a72", "-accel", "tcg"),
        *("-smp", _CORES, "-m", _MEMORY_MIB, "-nodefaults", "-display", "none", "-no-reboot"),
        *("-serial", "stdio", "-kernel", image / "kernel", "-initrd", image / "initramfs"),
        *("-append", _KERNEL, "-device", "virtio-rng-pci"),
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
    """The card's first process. Its disk is read-only, so every lab finds it as new."""
    key, authorized = (
        shlex.quote((folder / name).read_text())
        for name in (f"h{node.number}.key", "authorized_keys")
    )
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
link set eth0 name {MANAGEMENT_OF_GUEST} up
link set eth1 name data0 up
address add {node.management}/24 dev {MANAGEMENT_OF_GUEST}
address add {node.address}/24 dev data0
END
{routes}(umask 077; printf %s {key} >/run/host_key)
printf %s {authorized} >/run/authorized_keys
cat >/run/sshd_config <<END
{files.sshd_config(node)}END
{prepare}
exec /usr/sbin/sshd -D -e -f /run/sshd_config
"""
