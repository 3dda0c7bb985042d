"""Post-quantum algorithms beside Curve25519, the AES modes of 5G, and random bytes."""

from collections.abc import Iterator

from analysis import naming
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.points import tried_levels
from figures.kit.style import Style

_KEMS = ("ml-kem-512", "ml-kem-768", "ml-kem-1024", "x25519mlkem768")
_ML_DSA = ("ml-dsa-44", "ml-dsa-65", "ml-dsa-87")
_RATE = Y("rate", "Operations/s", log=True)
_SIZE = X("size", "Message size", log=True)


def items(run: Run, style: Style) -> Iterator[Item]:
    yield Plot(
        "modern-key-exchange",
        "Operations a second of ML-KEM and X25519.",
        [
            _rate_panel(_KEMS, "encapsulate", "encapsulate"),
            _rate_panel(_KEMS, "decapsulate", "encapsulate"),
            _rate_panel(_KEMS, "keygen", "encapsulate"),
            _rate_panel(("x25519",), "derive", "derive"),
        ],
        same_scale=True,
    )
    yield Plot(
        "modern-signatures",
        "Operations a second of ML-DSA and Ed25519.",
        [
            _rate_panel(("ed25519", *_ML_DSA), "sign", "sign"),
            _rate_panel(("ed25519", *_ML_DSA), "verify", "sign"),
            _rate_panel(_ML_DSA, "keygen", "sign"),
        ],
        same_scale=True,
    )
    throughput = Y("throughput", "Throughput", "GB/s")
    yield Plot(
        "modern-5g",
        "Throughput of the AES modes that 5G uses, by message size.",
        [
            Panel("lines", _SIZE, throughput, {"algorithm": name, "operation": operation}, title)
            for name, operation, title in (
                ("aes-128-ctr", "encrypt", "AES-128-CTR (128-NEA2)"),
                ("aes-128-cmac", "authenticate", "AES-128-CMAC (128-NIA2)"),
            )
        ],
        notes=["Snow 3G and ZUC, which 5G also uses, are not in OpenSSL."],
    )
    y = Y("throughput", "Throughput", "MB/s", log=True)
    where = {"algorithm": "random", "operation": "generate"}
    yield Plot(
        "modern-random",
        "Random bytes a second from OpenSSL’s software generator and from a hardware one (hwrng), "
        "by the size of a request.",
        [Panel("bars", X("size", "Request size"), y, where)],
        notes=_generator_notes(run, style),
    )


def _rate_panel(algorithms: tuple[str, ...], operation: str, asked: str) -> Panel:
    """Return an operation's panel. A trial times all operations, and is filed under `asked`."""
    where = {"algorithm": algorithms, "operation": operation}
    title = naming.heading("modern", naming.level("modern", "operation", operation))
    filed = {"operation": asked} if asked != operation else {}
    return Panel("bars", X("algorithm"), _RATE, where, title, filed_under=filed)


def _generator_notes(run: Run, style: Style) -> list[str]:
    facts = run.facts("modern")
    return [
        f"The hardware generator of {style.label(device)} is {generator['found']}."
        for device in tried_levels(run, "modern", "device", accelerator="hwrng", status="ok")
        if (generator := facts.get(device, {}).get("hardware_random"))
    ]
