"""Daemons that outlast a trial, and waiting for a condition."""

import pytest

from experiments.trial import Invalid, Site, Trial
from hosts import daemons
from hosts.config import inventory
from hosts.daemons import OpenContexts
from hosts.errors import HostError
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed

pytestmark = pytest.mark.lab
SITE = Site("host", "server", ("server",))


@pytest.fixture(scope="module")
def testbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    (folder / "inventory.yaml").write_text("lab: true\n")
    with Testbed(inventory.load(str(folder)), Holder.for_run(folder)) as made:
        yield made


@pytest.fixture
def new_trial(testbed):
    kept = OpenContexts()
    yield lambda: Trial(testbed, "any", SITE, {}, kept)
    kept.end()


def served(trial, name="d", **options):
    ready = f"grep -q up {trial.device.path(name)}.log"
    command = "sh -c 'echo up; exec sleep 600'"
    with trial.serve(name, trial.device, command, ready, **options) as daemon:
        return daemon


def test_a_kept_daemon_serves_until_its_configuration_changes(new_trial):
    first = served(new_trial(), keep=True, config="a")
    trial = new_trial()
    second = served(trial, keep=True, config="a")
    assert (first.reused, second.reused, second.handle) == (False, True, first.handle)
    assert (trial.steps["d"].stdout, trial.evidence["kept"]) == ("up\n", ["d"])
    third = served(new_trial(), keep=True, config="b")
    assert (third.reused, daemons.alive(first), daemons.alive(third)) == (False, False, True)


@pytest.mark.parametrize(
    "use",
    [lambda trial: served(trial, "other"), lambda trial: trial.measure("m", trial.device, ":", 0)],
)
def test_a_kept_daemon_ends_before_a_trial_that_does_not_ask_for_it(new_trial, use):
    first = served(new_trial(), keep=True)
    use(new_trial())
    assert not daemons.alive(first)


def test_a_trial_can_spare_a_daemon_that_it_does_not_use(new_trial):
    first, trial = served(new_trial(), keep=True), new_trial()
    trial.leave_running(trial.device, "d")
    trial.measure("m", trial.device, ":", 0)
    assert daemons.alive(first)


def test_a_daemon_is_not_kept_past_a_fault_or_where_nothing_keeps(new_trial, testbed):
    trial = new_trial()
    with pytest.raises(Invalid), trial.serve("d", trial.device, "sleep 600", ":", keep=True) as one:
        raise Invalid
    assert not daemons.alive(one)
    assert not daemons.alive(served(Trial(testbed, "any", SITE, {}), keep=True))


def test_a_daemon_that_does_not_start_is_recorded_with_its_words(new_trial):
    trial = new_trial()
    with (
        pytest.raises(HostError, match="d did not start: no way"),
        trial.serve("d", trial.device, "echo no way", "false", keep=True),
    ):
        pass
    assert trial.steps["d"].stdout == "no way\n"


def test_a_wait_in_vain_says_what_it_was_for(new_trial):
    trial = new_trial()
    with pytest.raises(HostError, match="waiting for the moon to rise"):
        trial.wait(trial.device, "false", "the moon to rise", 0.05)
