"""Software kTLS, which the machine that runs the tests may not have."""

import re

import pytest

from tests.support import lab
from tests.support.ktls import altered

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def trials(studied):
    found = lab.results(studied("ktls"), "ktls")
    return {
        (each.record.factors["mode"], each.record.factors["containers"]): each for each in found
    }


@pytest.fixture(scope="module")
def unused(studied):
    return {each.record.device: each for each in lab.results(studied("ktls_unused"), "ktls")}


def sessions(trial):
    before, after = (
        int(re.search(r"TlsTxSw\s+(\d+)", trial.record.steps[f"kernel-{when}"].stdout)[1])
        for when in ("before", "after")
    )
    return after - before


def test_software_ktls_carries_every_session(trials):
    trial = trials["software-ktls", 0]
    assert (trial.status, trial.reason) == ("ok", "")
    assert trial.values["throughput"] > 0
    assert sessions(trial) == 2 + trial.record.evidence["warm_ups"]


def test_a_container_uses_it_too_with_tls_1_3(trials):
    trial = trials["software-ktls", 1]
    assert (trial.status, trial.reason) == ("ok", "")
    assert sessions(trial) >= 2 + 1


def test_neither_software_mode_passes_for_the_other(trials):
    assert (trials["userspace", 0].status, trials["userspace", 0].reason) == ("ok", "")
    assert "was not used" in altered(trials["userspace", 0].record, mode="software-ktls").reason
    assert "kTLS was used" in altered(trials["software-ktls", 0].record, mode="userspace").reason


def test_a_silent_fall_back_to_user_space_is_invalid(unused):
    trial = unused["server"]
    assert trial.status == "invalid"
    opened = 2 + trial.record.evidence["warm_ups"]
    assert f"software kTLS was not used: of {opened} sessions, the kernel counted 0" in trial.reason


def test_a_silent_fall_back_from_the_device_is_invalid(trials):
    trial = trials["boastful", 0]
    assert trial.status == "invalid"
    counted = 2 + trial.record.evidence["warm_ups"]
    assert f"the kernel counted {counted} in software and 0 on the device" in trial.reason


def test_the_module_is_loaded_only_where_allowed_and_removed_again(studied, unused):
    assert "load-tls" in unused["server"].record.steps
    trial = unused["nic"]
    assert trial.status == "unsupported"
    assert "loading the module tls is not allowed" in trial.reason
    assert (studied("ktls_unused") / "loaded").read_text() == "False"
