"""Runs the hand-over's two programs on a lab, through the tool that the experiments use."""

import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from experiments.tools.handover import programs, read, run
from experiments.tools.handover.settings import Sharing
from experiments.tools.nginx.run import Server
from experiments.tools.openssl.tls import Tls
from experiments.trial import Site, Trial
from hosts.config import inventory
from hosts.daemons import OpenContexts
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from nicbench.readiness import site_checks
from tests.support import c_programs, handover_client
from tests.support.handover_client import SIZES

SITE = Site("handover", "nic", ("client", "nic", "server"))
CURL = "curl --insecure --silent --show-error --noproxy '*'"
ECDSA = Tls("1.3", "ecdsap256")


def build(folder, *flags):
    """Return the paths of both programs, as a host's `programs` takes them."""

    def one(program):
        return program.name, str(c_programs.build(program, folder, *flags))

    with ThreadPoolExecutor() as pool:
        return dict(pool.map(one, (programs.CARD, programs.HOST)))


def hosts_with(built, nics=("nic",), **entry):
    """Return the inventory of a lab whose server and cards have these prebuilt programs."""
    entry |= {"programs": built}
    return {"lab": True, "server": entry, "nics": {name: dict(entry) for name in nics}}


@dataclass
class Serving:
    trial: Trial
    server: Server
    #: Every host sees this folder. Their own are private.
    folder: Path
    #: What the programs have counted. They are known after the block.
    card: read.Counts | None = None
    host: read.Counts | None = None

    def is_page(self, name, size):
        """Return whether a file in `folder` is the server's page, and remove the file."""
        compared = self.trial.server.run(f"cmp {self.folder / name} pages/{size}", check=False)
        (self.folder / name).unlink()
        return compared.exit_status == 0

    @contextmanager
    def stalled_download(self, size):
        """Begin a download into the file `page`, hold it through the block, and then finish it."""
        client = self.trial.client
        reader = "dd bs=1 count=1; touch begun; until [ -f go ]; do sleep 0.02; done; cat"
        script = f"{CURL} {self.server.url(size)} | ({reader}) >{self.folder}/page; touch done"
        client.run("rm -f begun go done")
        client.start(script, client.path("curl.log"))
        self.trial.wait(client, f"[ -f {client.path('begun')} ]", "the download to begin")
        yield
        client.run("touch go")
        self.trial.wait(client, f"[ -f {client.path('done')} ]", "the download to end")

    def play(self, scenario, count=1):
        """Run a scenario of handover_client.py on the client."""
        address, port = self.server.endpoint.split(":")
        self.trial.server.run(f"cd pages && cp {' '.join(map(str, SIZES))} {self.folder}")
        words = [sys.executable, handover_client.__file__, scenario, address, port, self.folder]
        step = self.trial.client.run(shlex.join(map(str, [*words, count])), 300, check=False)
        assert step.exit_status == 0, step.stderr[-3000:]


class Rig:
    def __init__(self, testbed, folder):
        self.testbed, self.folder = testbed, folder
        (readiness,) = site_checks.check_sites(testbed, "handshake", [SITE]).values()
        assert readiness.obstacle is None
        self.facts = readiness.facts

    @contextmanager
    def serving(self, tls=ECDSA, *, sizes=SIZES, timeout_s=120, **sharing):
        """Fails if a program prints anything but its counts, as it does on a sanitizer's finding."""
        trial = Trial(self.testbed, "handshake", SITE, self.facts, OpenContexts())
        point = Sharing(**{"policy": "always"} | sharing)
        workers = min(2, self.facts["server"]["cores"])
        with run.serve(trial, tls, point, sizes=sizes, workers=workers, timeout_s=timeout_s) as it:
            serving = Serving(trial, it, self.folder)
            yield serving
        outputs = [trial.steps[name].stdout for name in (read.CARD_STEP, read.HOST_STEP)]
        for output in outputs:
            assert len(output.splitlines()) == 2, output
        serving.card, serving.host = map(read.parse, outputs)
        assert (serving.card.lost, serving.host.lost) == (0, 0)
        assert serving.card.with_keys == serving.host.with_keys
        assert serving.card.without_keys == serving.host.without_keys


@contextmanager
def rig(folder: Path, hosts):
    (folder / "inventory.yaml").write_text(yaml.safe_dump(hosts))
    with Testbed(inventory.load(str(folder)), Holder.for_run(folder)) as testbed:
        yield Rig(testbed, folder)
