"""`nicbench clean` removes what a dead run left, and nothing else."""

import pytest

from hosts.config import inventory
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from tests.support import hosts, lab

pytestmark = [pytest.mark.lab, hosts.needs_root]

LOOK = """ls /run/work /dev/shm | grep -v -e : -e '^$'; ps -eo args= | grep '^sleep 9'
ip -o addr | grep -o '198.18.7.[0-9]*'; true"""
BYSTANDERS = """cd /run/work; mkdir nicbench-work.notes results; chown alice *
setsid sleep 903 >/dev/null 2>&1 </dev/null &"""


def test_only_a_dead_runs_things_go(tmp_path):
    hosts.require("sudo")
    prepare = {"server": hosts.account("alice", 2001, sudo="NOPASSWD: ALL")}
    with lab.machines(tmp_path / "lab", [], prepare) as (machines, reach):
        alice = reach["server"] | {"ssh": "alice@lab-server", "sudo": True}
        lab.write_study(tmp_path, {}, {"server": alice, "ssh_config": reach["ssh_config"]})
        lab.on(machines, "server", BYSTANDERS)
        before = lab.on(machines, "server", LOOK)

        with Testbed(inventory.load(str(tmp_path)), Holder("r", "erin@desk")) as testbed:
            host = testbed.host("server")
            host.start("exec sleep 901", host.path("log"))
            host.root.start("exec sleep 902", host.root.path("log"))
            tunnel = host.root.undoing("ip address del 198.18.7.7/32 dev lo")
            tunnel.__enter__()
            host.root.run("ip address add 198.18.7.7/32 dev lo")
            during = lab.on(machines, "server", LOOK)
            assert all(thing in during for thing in ("sleep 901", "sleep 902", "198.18.7.7"))

            living = lab.nicbench(tmp_path, "clean")
            assert (
                living.stdout == "server: a run of erin@desk is still going, and was left alone\n"
            )
            assert lab.on(machines, "server", LOOK) == during

            # The shells that would clean up by themselves die, as when memory runs out.
            keepers = "cut -d' ' -f5 /dev/shm/nicbench-control.*/keeper"
            lab.on(machines, "server", f"for group in $({keepers}); do kill -KILL -$group; done")
        assert lab.on(machines, "server", LOOK) == during

        cleaned = lab.nicbench(tmp_path, "clean")
        assert (cleaned.returncode, cleaned.stdout.count("server: removed ")) == (0, 2)
        assert lab.on(machines, "server", LOOK) == before
        assert lab.nicbench(tmp_path, "clean").stdout == "server: nothing to remove\n"

        machines.halt("server")
        down = lab.nicbench(tmp_path, "clean")
        assert down.returncode == 1 and "server: cannot reach" in down.stdout
