"""Samples the call stacks on a trial's devices during its load, with `perf record`."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from experiments.tools.perf import read
from experiments.trial import Invalid, Trial, Unsupported
from hosts import daemons
from hosts.errors import HostError, Refused
from hosts.host import Host
from hosts.programs import Program
from parsers import ParseError, perf
from store.records import Step

PERF = Program("perf", apt=("linux-perf",), dnf=("perf",))
#: The most characters of folded stacks that a record keeps for one host.
MOST_CHARACTERS = 500_000
#: The rate of sampling is lowered so that all CPUs together give about this many samples.
_MOST_SAMPLES = 100_000
#: Primes, so that sampling does not fall into step with a timer.
_RATES_HZ = (997, 499, 199, 97, 47, 19, 7)
_READ_TIMEOUT_S = 120
#: What /proc/self/ns/pid links to outside any container (PROC_PID_INIT_INO).
_FIRST_PID_NAMESPACE = "4026531836"
#: Counts equal stacks on the host, since their text would be too long to fetch. Of an address it keeps
#: only whether it is the kernel's, and of a process id only whether it is a real one.
_COUNT_STACKS = r"""
function count() { if (stack != "") samples[stack]++; stack = "" }
/^$/ { count(); next }
/^\t/ {
    $1 = (length($1) == 16 && $1 ~ /^ff/) ? "ff00000000000000" : "0"
    stack = stack "\n\t" $0
    next
}
{ count(); if ($NF > 0) $NF = 1; stack = $0 }
END { count(); for (stack in samples) printf "%d %s\n\n", samples[stack], stack }
"""


@contextmanager
def recording(trial: Trial, hosts: Sequence[str], duration_s: float) -> Iterator[None]:
    """Profile these hosts through the block, which should take `duration_s`.

    Each gets a step with its folded stacks. Of several loads in a trial, the last is kept.
    """
    if not hosts:
        raise Unsupported("an external device cannot be profiled, since nicbench does not log in")
    with ExitStack() as stack:
        recorders = [_Recorder(trial.host(name), duration_s) for name in hosts]
        for recorder in recorders:
            stack.enter_context(recorder.running())
        yield
    for recorder in recorders:
        recorder.store(trial)


class _Recorder:
    """One run of perf on one host."""

    def __init__(self, host: Host, duration_s: float) -> None:
        path = host.find(PERF).get(PERF.name)
        if path is None:
            raise Unsupported(
                f"perf is not installed on {host.name}. Install {PERF.apt[0]} (Debian), "
                f"linux-tools-$(uname -r) (Ubuntu) or {PERF.dnf[0]} (Fedora), or give its path "
                "under `programs`."
            )
        with suppress(Refused):  # The kernel may let any account profile.
            host = host.root
        self._host = host
        # Or perf would ask its distribution's server for symbols.
        self._perf = f"DEBUGINFOD_URLS= {shlex.quote(path)}"
        self._data = host.path("perf.data")
        self._longest_s = round(2 * duration_s + host.time_limit(5))
        cpu_s = int(host.ask("grep -c '^cpu[0-9]' /proc/stat")) * duration_s
        self._rate_hz = next((hz for hz in _RATES_HZ if hz * cpu_s <= _MOST_SAMPLES), _RATES_HZ[-1])
        # All CPUs, since the kernel's network work belongs to no process. cpu-clock needs no
        # hardware counters, which virtual machines and some cards lack.
        self._arguments = f"record -a -g -e cpu-clock -F {self._rate_hz}"
        self._started = self._ended = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Sample through the block. perf ends by itself if the load takes far longer than it should."""
        host, ready, log = self._host, self._host.path("perf.ready"), self._host.path("perf.log")
        host.run(f"rm -f {ready} {self._data}")
        # perf starts its command once it samples. -B and -N keep it from copying every library.
        wait = shlex.quote(f"true >{ready}; exec sleep {self._longest_s}")
        command = f"exec env {self._perf} {self._arguments} -B -N -o {self._data} -- sh -c {wait}"
        daemon = daemons.Daemon(host, host.start(command, log), log)
        try:
            if not daemons.wait(
                host, f"[ -f {ready} ]", "perf to start", unless_gone=daemon.handle
            ):
                raise Unsupported(_refusal(host.name, daemons.output(daemon)))
            self._started = time.time()
            yield
        finally:
            self._ended = time.time()
            with suppress(HostError):
                host.stop(daemon.handle)

    def store(self, trial: Trial) -> None:
        """Fetch the stacks, and put them into the trial."""
        host, failed = self._host, self._host.path("perf.failed")
        script = f"{self._perf} script -i {self._data} --no-inline -F comm,pid,ip,sym,dso"
        output = host.run(
            f"rm -f {failed}; {{ {script} || true >{failed}; }} | awk {shlex.quote(_COUNT_STACKS)}"
            f" && rm -f {self._data} && [ ! -f {failed} ]",
            _READ_TIMEOUT_S,
            check=False,
            what="perf script",
        )
        if output.exit_status:
            raise Invalid(
                f"perf on {host.name} cannot read its samples: {_first_words(output.stderr)}"
            )
        namespace = host.ask("ls -l /proc/self/ns/pid 2>/dev/null")
        contained = "pid:[" in namespace and _FIRST_PID_NAMESPACE not in namespace
        try:
            stacks = perf.parse_script(output.stdout, own_pid_namespace=contained)
        except ParseError as error:
            raise Invalid(f"{host.name}: {error}") from None
        folded = perf.fold(perf.thinned(stacks, MOST_CHARACTERS))
        trial.steps[read.STEP_PREFIX + host.name] = Step(
            host.name, f"perf {self._arguments}", folded, "", 0, self._started, self._ended
        )
        trial.evidence.setdefault(read.EVIDENCE, {})[host.name] = {
            "cpu_s": round(stacks.total() / self._rate_hz, 3),
            "contained": contained,
        }


def _refusal(host: str, log: str) -> str:
    """Return why perf did not start, with the remedy."""
    if "perf_event_paranoid" in log or "ermission" in log:
        return (
            f"this account may not use perf on {host}. Add `sudo: true` to its entry, or run "
            "`sysctl kernel.perf_event_paranoid=0 kernel.kptr_restrict=0` there. Run the lab as root."
        )
    return f"perf does not work on {host}. Install the one for its kernel. It said: {_first_words(log)}"


def _first_words(text: str) -> str:
    return " ".join(text.split())[:200] or "nothing"
