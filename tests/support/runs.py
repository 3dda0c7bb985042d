"""Made-up run folders, for testing what is derived from records. No number here was measured.

made = MadeUp(tmp_path)
made.add("vpn", "server", {"cipher": "aes-256-gcm", "offload": "none"}, rtt=[7e-4, 8e-4])
made.add("vpn", "card", {"cipher": "aes-256-gcm", "offload": "none"}, rtt=around(4e-4))
made.run().summary("vpn")
"""

from collections import Counter

from analysis.run import Run
from experiments.registry import describe
from store.folder import RunFolder
from store.records import Device, Manifest, Record, Row, Source, point_key

#: Levels that `add` fills in where the experiment has the factor and the test does not name it.
USUAL = {"accelerator": "none", "offload": "none", "processes": 1, "workers": 1}
_UNITS = {
    **dict.fromkeys(["rtt", "batch_time", "timeout_limit"], "s"),
    **dict.fromkeys(["loss", "throughput_ratio"], "ratio"),
    **dict.fromkeys(["served_rate", "request_rate"], "req/s"),
    **dict.fromkeys(["rate", "handshake_rate"], "op/s"),
}


def unit(experiment, metric):
    if metric == "throughput":
        return "B/s" if experiment == "speed" else "bit/s"
    if metric.startswith(("latency", "cpu_time")):
        return "s"
    return "ratio" if metric.startswith("cpu_load") else _UNITS.get(metric, "count")


def around(mean, spread=0.01, n=5):
    """`n` values with exactly this mean, within `spread` of it, and with no trend."""
    steps = [(2 * index / (n - 1) - 1) * spread for index in range(n)]
    return [mean * (1 + step) for step in steps[1::2] + steps[::2][::-1]]


class MadeUp:
    """A testbed with `client`, `server` and `nics`. `facts` is by host; the rest is Manifest's."""

    def __init__(self, path, nics=("card",), *, facts=None, testbed="made-up", **manifest):
        self.path = path
        self.folder = RunFolder(path)
        emulated = manifest.get("emulated", False)
        devices = {"client": Device("client"), "server": Device("server")}
        devices |= {name: Device("nic", emulated=emulated) for name in nics}
        self.folder.write_manifest(Manifest(testbed, devices, **manifest))
        self._facts = {host: self.folder.add_facts(each) for host, each in (facts or {}).items()}
        self._repetitions = Counter()
        self._clock = 1e9

    def add(self, experiment, device, factors, record=None, units=None, limit=None, **metrics):
        """Add repetitions to a point, and return their records.

        Each metric is a list with a value for each repetition, or one value for all of them.
        `record` sets fields of `Record`, such as `outcome`, `placement` or `evidence` (labels).
        `limit` is the `Limit` of each trial.
        """
        if limit:
            record = {"evidence": {"search_limit": list(limit)}, **(record or {})}
        names = describe(experiment).factors
        factors = {name: level for name, level in USUAL.items() if name in names} | factors
        lists = [values for values in metrics.values() if isinstance(values, list)]
        added = []
        for index in range(max(map(len, lists), default=1)):
            rows = tuple(
                Row(
                    metric,
                    values[index] if isinstance(values, list) else values,
                    (units or {}).get(metric) or unit(experiment, metric),
                )
                for metric, values in metrics.items()
            )
            added.append(self._record(experiment, device, factors, rows, record or {}))
            self.folder.add(added[-1], sync=False)
        return added

    def run(self):
        return Run(self.path)

    def _record(self, experiment, device, factors, rows, fields):
        placement = fields.get("placement", "host" if device == "server" else "nic")
        point = (experiment, point_key(placement, device, factors))
        self._repetitions[point] += 1
        self._clock += 2
        usual = {
            "placement": placement,
            "repetition": self._repetitions[point],
            "facts": {
                host: name for host, name in self._facts.items() if host in (device, "client")
            },
            "started": self._clock,
            "ended": self._clock + 1.5,
            "measuring_s": 1.0,
            "source": Source("made-up.txt", self._repetitions.total(), rows),
        }
        return Record(experiment, device=device, factors=factors, **usual | fields)
