"""NOT radperf, which is closed source: a stand-in that takes its documented arguments.

It sends real requests with the project's generator, and prints what it counted in the layout of
`radperf -s`. It shows that the experiment is wired rightly, and nothing about the real program.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

GENERATOR = Path(__file__).resolve().parents[2] / "experiments/tools/freeradius/generator.py"

parser = argparse.ArgumentParser()
parser.add_argument("-v", action="version", version="stand-in 0.0")
parser.add_argument("-s", action="store_true", required=True)
for flag in "fcpn":
    parser.add_argument(f"-{flag}", required=flag in "fc")
parser.add_argument("server")
parser.add_argument("kind", choices=["auth"])
parser.add_argument("secret")
given = parser.parse_args()

request = dict(pair.split("=") for pair in Path(given.f).read_text().strip().split(","))
login = {"secret": given.secret, "user": request["User-Name"], "password": request["User-Password"]}
host, port = given.server.rsplit(":", 1)
with tempfile.NamedTemporaryFile("w", dir=".") as file:
    json.dump(login, file)
    file.flush()
    load = ["--count", given.c, *(["--rate", given.n] if given.n else ["--window", given.p])]
    command = [sys.executable, GENERATOR, host.strip("[]"), port, "--credentials", file.name, *load]
    result = json.loads(subprocess.check_output(command))

# Only the slowest is known, so all stand in its class.
names = ("10 usec", "100 usec", "msec", "10 msec", "0.1s", "s", "10s", "100s")
slowest = sum(result["latency_s"]["max"] >= 10.0**power for power in range(-5, 2))
classes = [f"   < {name} : {result['accepted'] * (n == slowest)}" for n, name in enumerate(names)]

print(f"""\
Total sent        :  {result["sent"]}
Total retransmits :  0
Total succeeded   :  {result["accepted"]}
Total failed      :  {result["rejected"]}
Total no reply    :  {result["lost"]}
Total time (s)    :  {result["last_reply_s"]:.3f}
Packets/s         :  {result["accepted"] / result["last_reply_s"]:.0f}
Response times:""")
print(*classes, sep="\n")
