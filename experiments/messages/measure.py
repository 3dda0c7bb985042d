"""A responder on the device applies one primitive to each UDP message that the client sends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from experiments.definition import Experiment, Needs, Port
from experiments.messages import programs
from experiments.messages.read import INSTRUCTIONS, reports
from experiments.messages.settings import Options, Settings, expand
from experiments.tools.openssl import mask
from experiments.trial import Trial, Unsupported, secret
from hosts.host import Host
from parsers import ParseError

PORT = Port("messages", "udp", 18500)
#: Where c/instructions.c can tell an AES instruction from others.
_DECODED = ("x86_64", "aarch64")


def measure(trial: Trial, point: Settings) -> None:
    options = trial.options(Options)
    if options.max_size and point.size > options.max_size:
        raise Unsupported(f"the responder takes messages of up to {options.max_size} B")
    if options.algorithms is not None and point.algorithm not in ("none", *options.algorithms):
        raise Unsupported(f"the responder does not have {point.algorithm}")

    if not trial.spec.entry.external:
        with _responding(trial, point):
            _load(trial, point, _key_file(trial.client))
    elif options.key_file or point.primitive == "forward":
        _load(trial, point, options.key_file or _key_file(trial.client))
    else:
        raise Unsupported("an external responder needs its key: set options.messages.key_file")


def _key_file(host: Host) -> str:
    return host.write("messages/key", secret("messages-key-1") + secret("messages-key-2"))


@contextmanager
def _responding(trial: Trial, point: Settings) -> Iterator[None]:
    host, facts = trial.device, trial.facts[trial.spec.name]
    if point.uses_aes and facts["architecture"] not in _DECODED:
        raise Unsupported(
            f"on {facts['architecture']}, the use of AES instructions cannot be proven"
        )
    if point.acceleration == INSTRUCTIONS and "aes" not in facts["crypto_instructions"]:
        masked = "aes" in facts["masked_instructions"]
        raise Unsupported(
            f"{'its profile hides the' if masked else 'its CPU has no'} AES instructions"
        )
    command = host.command_at(
        programs.path(host, programs.RESPONDER),
        *(f"address={trial.address}", f"port={PORT.on(trial.spec)}", f"key={_key_file(host)}"),
        *([f"watch={point.algorithm}"] if point.uses_aes else []),
        environment=mask.MASK if point.uses_aes and point.acceleration == "none" else {},
    )
    with trial.serve("responder", host, command, f"grep -q listening {host.path('responder.log')}"):
        yield


def _load(trial: Trial, point: Settings, key_file: str) -> None:
    pace = {
        "saturation": [f"window={point.window}"],
        "offered": [f"rate={point.rate}"],
        "latency": ["window=1", "timed=1"],
    }
    command = trial.client.command_at(
        programs.path(trial.client, programs.GENERATOR),
        *(f"address={trial.address}", f"port={PORT.on(trial.spec)}", f"key={key_file}"),
        *(f"algorithm={point.algorithm}", f"primitive={point.primitive}", f"size={point.size}"),
        *(f"warmup={point.warmup_s}", f"seconds={point.duration_s}", *pace[point.workload]),
    )
    lasts_s = point.warmup_s + point.duration_s
    step = trial.measure("load", trial.client, command, point.duration_s, timeout_s=lasts_s + 20)
    trial.narrow_cpu_window(lasts_s)
    with suppress(ParseError):  # Reading the record reports it.
        result = reports(step.stdout, 1)[0]
        if result["too_long"]:
            raise Unsupported(f"a message of {point.size} B does not fit the path's MTU")
        if result["declined"]:
            raise Unsupported("the responder answered that it does not support this")


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=Needs(optional=(programs.COMPILER, programs.RESPONDER), ports=(PORT,)),
    client=Needs(optional=(programs.COMPILER, programs.GENERATOR)),
    expand=expand,
    inspect=programs.inspect,
    options=Options,
    external=True,
)
