"""What limited a rate: the rules on made-up counters, and the counters themselves on the lab."""

import json
import os
from dataclasses import asdict

import pytest

from analysis.run import Run
from experiments.reading import Judged, Reading
from experiments.registry import evaluate
from experiments.tools.limits import read as limits
from hosts import counters
from hosts.config import inventory
from hosts.lab import cpus
from store.folder import RunFolder
from store.limit import Limit, agreed
from store.records import Record, Row
from store.usage import CpuTime, Thread, Usage
from tests.support import lab

RATE = (Row("request_rate", 1000, "req/s"),)


def host(role, busy, *, cores=4, use="user", threads=(), part=None, **more):
    """One second in which a host's first cores were busy for the shares in `busy`."""
    shares = [*busy, *[0] * (cores - len(busy))]
    idle = CpuTime(0, 0, 0, 0, 1)
    times = {str(n): idle._replace(**{use: at, "idle": 1 - at}) for n, at in enumerate(shares)}
    threads = [Thread("program", ran, waited, 1) for ran, waited in threads]
    fields = {"own_s": sum(busy) - more.get("foreign_s", 0), "packets": 10_000} | more
    part = part or ("sends" if role == "client" else "serves")
    return Usage(role, part, 1, 1, times, list(times), threads=threads, **fields)


def named(*usages, rows=RATE, gave_out="", **factors):
    stored = json.loads(json.dumps({f"h{n}": asdict(each) for n, each in enumerate(usages)}))
    record = Record("https", "nic", "card", factors, 1, evidence={"host_usage": stored})
    return limits.read(record, Reading(rows, limit=gave_out))


LIGHT_CLIENT = host("client", [0.2], threads=[(0.2, 0)])
BUSY_CLIENT = host("client", [1], threads=[(1, 0)], reads=5000, read_b=10**6)
POLLING_CLIENT = host("client", [1], threads=[(1, 0)], reads=200_000, read_b=10**6)
LIGHT_CARD = host("nic", [0.3], threads=[(0.3, 0)])
FULL_WORKER = host("nic", [0.5, 0.5], threads=[(0.99, 0)])
MANY = {"connections": 50, "workers": 1}
PKA = MANY | {"accelerator": "pka"}


@pytest.mark.parametrize(
    ("usages", "factors", "limit", "at_least"),
    [
        ([FULL_WORKER, LIGHT_CLIENT], MANY, "one core", False),
        ([FULL_WORKER, BUSY_CLIENT], MANY, "one core", False),
        ([host("nic", [0.97] * 4), BUSY_CLIENT], MANY, "all cores", False),
        ([host("nic", [0.5, 0.5, 0.5, 0.5])], {"processes": 2}, "one core", False),
        ([LIGHT_CARD, BUSY_CLIENT], MANY, "client", True),
        ([LIGHT_CARD, host("client", [0.1], threads=[(0.1, 0.8)])], MANY, "client", True),
        ([LIGHT_CARD, LIGHT_CLIENT, BUSY_CLIENT], MANY, "client", True),
        ([BUSY_CLIENT], MANY, "client", True),
        ([host("nic", [0.3], link_bit_s=8e6, sent_b=960_000), BUSY_CLIENT], MANY, "link", True),
        (
            [LIGHT_CARD, host("client", [0.2], link_bit_s=8e6, received_b=960_000)],
            MANY,
            "link",
            True,
        ),
        (
            [host("server", [0.3]), host("nic", [1], use="softirq", part="forwards")],
            MANY,
            "link",
            True,
        ),
        ([FULL_WORKER, LIGHT_CLIENT], {"rate": 1000}, "offered load", True),
        ([FULL_WORKER, LIGHT_CLIENT], {"rate": 2000}, "one core", False),
        ([LIGHT_CARD, POLLING_CLIENT], {"connections": 1}, "round trip", False),
        ([LIGHT_CARD, POLLING_CLIENT], PKA, "accelerator", False),
        ([host("nic", [0.1])], {"accelerator": "pka", "processes": 1}, "accelerator", False),
        ([LIGHT_CARD, BUSY_CLIENT], PKA, "client", True),
        # A busy core may only poll the accelerator, and so may a client that was not seen to work.
        ([FULL_WORKER, LIGHT_CLIENT], PKA, "unknown", False),
        ([LIGHT_CARD, host("client", [1], threads=[(1, 0)])], PKA, "unknown", False),
        # Nothing is full, so the card can do more.
        ([LIGHT_CARD, POLLING_CLIENT], MANY, "unknown", True),
        ([LIGHT_CARD, LIGHT_CLIENT], MANY, "unknown", True),
        ([host("nic", [0.3], drops=900), LIGHT_CLIENT], MANY, "unknown", False),
        ([host("nic", [0.8], threads=[(0.8, 0)]), LIGHT_CLIENT], MANY, "unknown", False),
        (
            [host("nic", [1], foreign_s=0.98, link_bit_s=8e6, sent_b=960_000), LIGHT_CLIENT],
            MANY,
            "link",
            True,
        ),
        # A busy neighbour holds the card back. A CPU quota is the card's own.
        ([host("nic", [1], cores=1, threads=[(0.5, 0.5)], foreign_s=0.5)], MANY, "unknown", True),
        ([host("nic", [0.3], threads=[(0.3, 0.7)]), POLLING_CLIENT], MANY, "unknown", False),
        (
            [host("nic", [1], cores=1, own_s=0.5, shared=True, threads=[(0.5, 0.5)])],
            MANY,
            "unknown",
            False,
        ),
    ],
)
def test_each_limit_needs_its_own_evidence(usages, factors, limit, at_least):
    found = named(*usages, **factors)
    assert (found.limit, found.at_least) == (limit, at_least), found.limit_evidence
    assert found.limit_evidence.endswith(".")


def test_the_evidence_has_the_figures_and_a_remedy():
    card = host("nic", [0.99], cores=16, use="softirq")
    assert named(card, LIGHT_CLIENT, tunnels=1).limit_evidence == (
        "One core of the card was 99% busy, mostly in softirq, and 15 of 16 were idle. Add tunnels."
    )
    card = host("nic", [0.125] * 16, cores=16)
    found = named(card, BUSY_CLIENT, workers=16, connections=500)
    assert "takes about 8 client cores, and you have 4." in found.limit_evidence


def test_a_reader_that_saw_its_generator_give_out_is_believed_unless_the_card_was_full_too():
    gave_out = "the load generator"
    assert named(LIGHT_CARD, LIGHT_CLIENT, gave_out=gave_out).limit == "client"
    assert named(FULL_WORKER, LIGHT_CLIENT, gave_out=gave_out).limit == "unknown"


def test_a_record_without_counters_has_an_unknown_limit():
    assert limits.read(Record("https", "nic", "card", {}, 1), Reading(RATE, limit="x")) == Limit()


def test_a_point_has_the_limit_that_two_thirds_of_its_trials_have():
    core, client = Limit("one core", "Busy."), Limit("client", "Slow.", True)
    assert agreed([core, client, core]) == core
    assert agreed([core, client, client]) == client
    assert agreed([core, client])[::2] == ("unknown", True)


def test_a_search_has_the_limit_that_first_shows_above_its_capacity():
    def steps(**by_load):
        return [(int(at[1:]), Judged("ok", "", bottleneck=Limit(it))) for at, it in by_load.items()]

    tried = steps(_900="client", _200="one core", _105="offered load", _100="offered load")
    assert limits.of_search(tried, 100, at_least=False).limit == "one core"
    assert (
        limits.of_search(steps(_900="client", _100="offered load"), 100, False).limit == "unknown"
    )
    assert limits.of_search(steps(_110="client", _100="offered load"), 100, True).limit == "client"
    assert limits.of_search(steps(_100="offered load"), 100, True).limit == "offered load"


def test_a_capacity_is_a_lower_bound_if_the_device_never_filled_above_it():
    spare, unsure = Limit("unknown", "Nothing was full.", True), Limit("unknown", "Unclear.")

    def searched(*above):
        steps = [(110 + at, Judged("ok", "", bottleneck=it)) for at, it in enumerate(above)]
        return limits.of_search(steps, 100, at_least=False)

    assert searched(spare, spare) == spare
    assert not searched(spare, unsure).at_least
    outrun = [(110, Judged("invalid", "it fell behind", limit="the load generator"))]
    assert limits.of_search(outrun, 100, at_least=True)[::2] == ("client", True)
    assert searched(spare, Limit("one core", "Busy.")) == Limit("one core", "Busy.")


def test_counters_are_read_whatever_a_program_is_called_and_whichever_files_are_missing():
    stat = "S 7 9 9 0 -1 0 0 0 0 0 150 50 30 20 20 0 2 0 1234 0"
    found = counters.parse(
        f"threads 9 9 10\nthreads 12 12 13\n50.25 90.00\ncpu  9 1 5 70 0 1 4 10 0 0\n"
        "cpu3 9 1 5 70 2 1 4 10 0 0\nintr 1 2 3\n data0:100 2 0 3 0 0 0 0 200 4 0 5 0 0 0 0\n"
        "Tcp: OutSegs RetransSegs\nTcp: 90 6\nUdp: NoPorts RcvbufErrors\nUdp: 1 7\n"
        f"0000ffff 0000000a 00000000\nXfrmInError\t2\n9 (a) S 1 (b) {stat}\nrchar: 64\nsyscr: 8\n"
        f"2000000000 500000000 4\n1000000000 0 1\n12 (ended) {stat}\n5 5 5\n"
    )
    assert (found.uptime_s, found.busy_s, found.drops, found.retransmissions) == (50.25, 0.2, 19, 6)
    assert found.cpus == {"3": pytest.approx((0.1, 0.06, 0.04, 0.1, 0.72))}
    assert found.interfaces["data0"][::8] == [100, 200]
    process = found.processes[9]
    assert (process.name, process.user_s, process.system_s) == ("a) S 1 (b", 1.8, 0.7)
    assert process.threads == {"9": (2, 0.5), "10": (1, 0)}
    assert (process.reads, process.read_b, found.processes[12].threads) == (8, 64, {})


def test_the_counters_of_a_host_that_has_carried_much_traffic_are_read():
    """A pattern that tries every way to cut these numbers into an interface's 16 would never end."""
    large = [10**18 + count for count in range(19)]
    found = counters.parse(
        f"Ip: {' '.join(map(str, large))}\ndata0: {' '.join(map(str, large[:16]))}\n"
    )
    assert found.interfaces == {"data0": large[:16]}


@pytest.mark.parametrize(
    ("cores", "hosts", "expected"),
    [
        ([[0], [1]], "", {"client": "0", "server": "1", "nic": "1"}),
        ([[0, 4], [1, 5], [2, 6]], "", {"client": "0,4", "server": "1,2,5,6", "nic": "1,2,5,6"}),
        (
            [[0], [1], [2], [3]],
            "clients: {a: {}, b: {}}",
            {"a": "0", "b": "1", "server": "2,3", "nic": "2,3"},
        ),
        ([[0]], "", {}),
        ([[0], [1]], "server: {cpus: 0-1}", {}),
    ],
)
def test_the_labs_clients_and_devices_get_whole_cores_of_their_own(
    tmp_path, monkeypatch, cores, hosts, expected
):
    monkeypatch.delenv(cpus.VARIABLE)
    monkeypatch.setattr(cpus, "_cores", lambda: cores)
    (tmp_path / "inventory.yaml").write_text(f"lab: true\nnics: {{nic: {{}}}}\n{hosts}")
    assert cpus.share_out(inventory.load(str(tmp_path))) == expected


WEB = {"tls": "1.3", "handshake": "resumed", "size": "10k", "connections": 8, "key": "ecdsap256"}
WEB |= {"duration_s": 1, "repetitions": 1}
HASH = {"algorithm": "sha256", "size": 16, "duration_s": 1, "repetitions": 1}
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one CPU")


@pytest.mark.lab
@needs_two_cores
def test_a_capped_link_is_named_in_the_summary_and_the_hosts_ran_on_their_own_cores(
    tmp_path, monkeypatch
):
    monkeypatch.delenv(cpus.VARIABLE)
    hosts = {"lab": True, "server": {"link_rate": "4Mbit/s"}}
    [trial] = lab.measure(tmp_path, "https", WEB | {"duration_s": 2}, hosts)
    client, server = (
        Usage.load(trial.record.evidence["host_usage"][it]) for it in ("client", "server")
    )
    assert set(client.allowed).isdisjoint(server.allowed)
    assert f"taskset -c {','.join(client.allowed)} " in trial.record.steps["wrk"].command
    assert server.threads[0].program == "nginx" and client.threads[0].program == "wrk"
    assert server.mtu == 1500 and client.received_b == pytest.approx(server.sent_b, rel=0.1)
    assert evaluate(trial.record).limit == "the link"

    # An experiment without a client has all cores, and is no reason to take the host for another.
    [hashing] = lab.measure(tmp_path, "speed", HASH, hosts)
    assert "taskset" not in hashing.record.steps["speed"].command
    limit_of = Run(tmp_path / "run").summary("https").set_index("metric")["limit"]
    assert (limit_of["request_rate"], limit_of["request_time"]) == ("link", "")


@pytest.mark.lab
@needs_two_cores
def test_a_run_that_began_on_shared_cores_keeps_them_and_its_trials(tmp_path, monkeypatch):
    lab.measure(tmp_path, "https", WEB, lab.SERVER_ONLY)
    monkeypatch.delenv(cpus.VARIABLE)
    trials = lab.measure(tmp_path, "https", WEB | {"size": ["10k", "1k"]}, lab.SERVER_ONLY)
    assert len(trials) == RunFolder(tmp_path / "run").count("https") == 2
    assert all("taskset" not in each.record.steps["wrk"].command for each in trials)
