"""What the guest runs for test_ktls.py."""

import subprocess
from pathlib import Path

from tests.support import lab
from tests.support.ktls import POINT, program, switch, write_profile

#: The guest's first kTLS session can take over a second.
KTLS = POINT | {"size": "100k", "duration_s": 3, "mode": "software-ktls"}


def study_ktls_unused(folder):
    """The server's NGINX ignores the option, as with an OpenSSL that lacks kTLS.

    Only the server may load the module, and the NIC shares its kernel.
    """
    subprocess.run(["modprobe", "--remove", "tls"], check=True)
    script = '[ "$3" != -c ] || sed -i "/Options KTLS/d" "$4"\nexec nginx "$@"'
    server = {"programs": {"nginx": program(folder / "nginx", script)}}
    server["options"] = {"ktls": {"modules": True}}
    lab.measure(folder, "ktls", KTLS, lab.LAB | {"server": server})
    (folder / "loaded").write_text(str(Path("/sys/module/tls").exists()))


def study_ktls(folder):
    """A veth interface offloads nothing, whatever this profile claims."""
    write_profile(folder, boastful=switch("boastful", sessions="device"))
    server = {"profile": "card", "options": {"ktls": {"modules": True}}}
    points = [KTLS | {"mode": "all"}, KTLS | {"tls": "1.3", "containers": 1}]
    lab.measure(folder, "ktls", points, {"lab": True, "server": server})
