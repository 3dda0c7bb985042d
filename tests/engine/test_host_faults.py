"""A host lets the run down. A passing fault is retried, and a lasting one stops only that host."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import psutil
import pytest

from hosts.errors import HostError
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from nicbench.engine.loop import MAX_ATTEMPTS
from store.folder import RunFolder
from store.ledger import Ledger
from tests.support.faults import (
    HASH,
    HTTPS,
    SMOKE,
    controller,
    each_once,
    left_on,
    loading,
    measuring,
    pids,
    repetitions,
    stored,
    wait_for,
)
from tests.support.lab import machines, measure, nicbench, on, write_study

pytestmark = pytest.mark.lab
LONG_ENOUGH_TO_HIT = HTTPS | {"duration_s": 4}


def retried(folder, experiment="https"):
    records = stored(folder, experiment)
    standing = Ledger(RunFolder(folder / "run")).standings(records)
    return [each for each in records if standing[each.trial] == "retried"]


def silent_link(tmp_path, lab, hosts):
    server = lab.nodes["server"]
    # Seen from outside, since SSH is cut: through the host's own mount namespace.
    look = f"nsenter -t $h{server.number} -m sh -c 'ls /dev/shm /run/work; cat /proc/*/comm'; true"
    with measuring(tmp_path, "https", LONG_ENOUGH_TO_HIT, hosts):
        wait_for(lambda: loading(lab, "wrk"))
        lab.run(f"ip link set m{server.number} nomaster")
        cut = time.monotonic()
        try:
            assert "nginx" in lab.run(look)
            while "nginx" in (seen := lab.run(look)) or "nicbench" in seen:
                assert time.monotonic() - cut < 60
                time.sleep(1)
        finally:
            lab.run(f"ip link set m{server.number} master management")
    assert not left_on(lab)
    assert repetitions(tmp_path, "https") == each_once(["server"], 1)
    assert [each.outcome for each in retried(tmp_path)] == ["failed"]


@contextmanager
def asleep(pid):
    """Suspend a process with its descendants, any of which may end at any moment."""
    parent = psutil.Process(pid)
    parent.suspend()
    family = [parent, *parent.children(recursive=True)]
    try:
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.suspend()
        yield
    finally:
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.resume()


def sleeping_controller(tmp_path, lab, hosts):
    write_study(tmp_path, {"speed": HASH | {"duration_s": 2, "repetitions": 3}}, hosts)
    with controller(tmp_path, "speed", "--until", "tables_speed", *SMOKE) as process:
        wait_for(lambda: pids(lab, "server", "openssl", "seconds") and stored(tmp_path, "speed"))
        with asleep(process.pid):
            wait_for(lambda: time.sleep(1) or not left_on(lab, "server"))
        assert process.wait() == 0, (tmp_path / "output").read_text()
    assert not left_on(lab)
    assert repetitions(tmp_path, "speed") == each_once(["server"], 3)
    assert len(retried(tmp_path, "speed")) <= 1


#: Each of these waits half a minute for a time limit, and needs almost no CPU.
WAITING = {
    "a_host_cleans_itself_when_the_link_falls_silent_and_the_run_goes_on": silent_link,
    "after_the_controllers_sleep_the_hosts_are_taken_again": sleeping_controller,
}


@pytest.fixture(scope="module", autouse=True)
def waiting(request, tmp_path_factory):
    """Start those of them that are to run, each on a lab of its own, beside the next two tests.

    The tests after `test_a_time_limit` must hit a short load, and so run alone.
    """
    chosen = {item.name for item in request.session.items}
    with ExitStack() as labs, ThreadPoolExecutor(len(WAITING)) as pool:
        started = {}
        for name, scenario in WAITING.items():
            if f"test_a_time_limit[{name}]" in chosen:
                folder = tmp_path_factory.mktemp(scenario.__name__)
                with pytest.MonkeyPatch.context() as patch:
                    patch.setenv("NICBENCH_LAB_NAME", f"{scenario.__name__}-{os.getpid()}")
                    lab, hosts = labs.enter_context(machines(folder, nics=()))
                started[name] = pool.submit(scenario, folder, lab, hosts)
        yield started


def test_a_full_disk_on_a_host_fails_its_trials_until_there_is_room(tmp_path):
    small = {"server": "mount -t tmpfs -o size=2m small /run/work"}
    page = HTTPS | {"size": "4m"}
    with machines(tmp_path, nics=(), prepare=small) as (lab, hosts):
        (failed,) = measure(tmp_path, "https", page, hosts)
        assert (failed.status, failed.record.attempt) == ("failed", MAX_ATTEMPTS)
        assert "No space left on device" in failed.reason
        assert not left_on(lab)

        on(lab, "server", "head -c 2m /dev/zero >/run/work/full")
        refused = measure(tmp_path, "https", page, hosts)[-1]
        assert refused.status == "failed"
        assert "/run/work has only 0 MiB free" in refused.reason

        on(lab, "server", "umount /run/work")
        measure(tmp_path, "https", page, hosts)
    assert repetitions(tmp_path, "https") == each_once(["server"], 1)


def test_a_dead_nic_fails_alone_and_the_exit_status_says_so_after_the_rest_is_built(tmp_path):
    with machines(tmp_path, nics=("good", "dead")) as (lab, hosts):
        write_study(tmp_path, {"speed": HASH}, hosts)
        lab.halt("dead")
        first = nicbench(tmp_path, "run", "speed", *SMOKE)
        assert first.returncode == 1
        assert "Trials: 2 ok, 0 invalid, 1 failed, 0 unsupported" in first.stdout
        assert "cannot reach lab-dead" in first.stdout
        assert list((tmp_path / "run/figures").glob("*sha256.pdf"))

        lab.boot("dead")
        second = nicbench(tmp_path, "run", "speed", "--until", "tables_speed", *SMOKE)
    assert second.returncode == 0, second.stdout
    assert repetitions(tmp_path, "speed") == each_once(["server", "good", "dead"], 1)
    assert len(stored(tmp_path, "speed")) == 4


@pytest.mark.parametrize("name", WAITING)
def test_a_time_limit(waiting, name):
    waiting[name].result()


def test_a_crashed_daemon_is_a_failed_attempt_that_stays_on_record(tmp_path):
    with machines(tmp_path, nics=()) as (lab, hosts):
        with measuring(tmp_path, "https", LONG_ENOUGH_TO_HIT, hosts):
            wait_for(lambda: loading(lab, "wrk"))
            on(lab, "server", f"kill -KILL {' '.join(pids(lab, 'server', 'nginx'))}")
        assert not left_on(lab)
    assert repetitions(tmp_path, "https") == each_once(["server"], 1)
    (failed,) = retried(tmp_path)
    assert failed.outcome == "failed"
    assert "nginx" in failed.steps


def test_a_rebooted_host_is_waited_for(tmp_path):
    with machines(tmp_path, nics=()) as (lab, hosts):
        with measuring(tmp_path, "https", LONG_ENOUGH_TO_HIT, hosts):
            wait_for(lambda: loading(lab, "wrk"))
            lab.halt("server")
            wait_for(lambda: stored(tmp_path, "https"))
            lab.boot("server")
        assert not left_on(lab)
    assert repetitions(tmp_path, "https") == each_once(["server"], 1)
    assert [each.outcome for each in retried(tmp_path)] == ["failed"]


def test_limits_follow_the_hosts_pace_and_say_what_was_waited_for(tmp_path):
    slow = """mkdir /run/slow && printf '#!/bin/sh\\nsleep 0.1; exec /bin/sh "$@"\\n' >/run/slow/sh
chmod +x /run/slow/sh && sed -i 's|PATH=|PATH=/run/slow:|' /run/sshd_config"""
    with (
        machines(tmp_path, nics=(), prepare={"server": slow}) as (lab, _),
        Testbed(
            replace(lab.inventory, file=lab.inventory.file.model_copy(update={"lab": False})),
            Holder.for_run(tmp_path),
        ) as testbed,
    ):
        host = testbed.host("server")
        assert host.slowdown >= 45
        assert host.run("sleep 0.5; echo done", timeout_s=0.1).stdout == "done\n"
        with pytest.raises(HostError, match="no end after 1 s of waiting for the kettle"):
            host.run("sleep 100", timeout_s=1, lasts_s=1, what="the kettle")


def stand_in(folder, name, body):
    path = folder / name
    path.write_text(f'#!/bin/sh\n{body}\nexec {name} "$@"\n')
    path.chmod(0o755)
    return {"programs": {name: str(path)}}


def test_a_hung_tool_is_ended_and_tried_again(tmp_path):
    once = f"[ $1 = -v ] || ! mkdir '{tmp_path}/hung' 2>/dev/null || {{ trap '' TERM; sleep 600; }}"
    with machines(tmp_path, nics=()) as (lab, hosts):
        hosts["client"] |= stand_in(tmp_path, "wrk", once)
        with measuring(tmp_path, "https", HTTPS | {"timeout_s": 1}, hosts):
            wait_for(lambda: stored(tmp_path, "https"))
            assert "sleep 600" not in on(lab, "client", "ps ax")
    assert repetitions(tmp_path, "https") == each_once(["server"], 1)
    assert re.search(r"no end after \d+ s of waiting for .*wrk", retried(tmp_path)[0].reason)


def test_a_host_that_dies_for_good_is_given_up(tmp_path):
    with machines(tmp_path) as (lab, hosts):
        block = HASH | {"repetitions": 3}
        with measuring(tmp_path, "speed", block, hosts | {"reconnect_s": 1}):
            wait_for(lambda: pids(lab, "nic", "openssl") and stored(tmp_path, "speed"))
            lab.halt("nic")
    counted = repetitions(tmp_path, "speed")
    assert each_once(["server"], 3).items() <= counted.items()
    assert [device for device, _, status in counted if status == "failed"] == ["nic"]
