"""Made-up runs with their tables and figures, for the tests of the paper and the report."""

from analysis import verdict_tables
from analysis.run import Run
from figures.kit import build
from figures.kit.style import Style
from store.records import Launch, Step
from tests.support.runs import MadeUp, around

#: Markup of HTML, Typst, LaTeX and Jinja, each of which would show if it were obeyed.
HTML = "</script><img src=x onerror=\"document.title='owned'\">"
TYPST = '#panic("owned") *b* $x$ @ref <a> ]'
LATEX = r"\input{absent} 100% a_b & #1 ^^5c ~"
JINJA = "{{ 7*7 }}"
GCM, CBC = {"cipher": "aes-256-gcm"}, {"cipher": "aes-256-cbc"}
KERNEL = {"esp": "kernel"}


def prepared(path, style=None, figures=True):
    """The run as the workflow hands it to the documents."""
    fresh = Run(path)
    for name in fresh.experiments:
        fresh.write_tables(name)
    run = Run(path, stored=True)
    verdict_tables.write(run)
    for name in (build.OVERVIEW, *run.experiments) if figures else ():
        build.build(run, name, style or Style())
    return run


def command(device, cipher, repetition):
    return f"iperf3 --client {device} --title {cipher}-{repetition}"


def hostile(path):
    """An emulated run of two NICs, whose hosts answer with markup, and some of whose trials fail.

    The card halves the round trip and has a quarter of the throughput. The spare equals the host.
    """
    facts = {
        "server": {"cpu": HTML, "os": LATEX, "cores": 12, "versions": {"openssl": "3.0.19"}},
        "card": {
            "cpu": TYPST,
            "os": JINJA,
            "governor": "powersave",
            "versions": {"openssl": "1.1.1f"},
        },
        "spare": {"cpu": "é 网卡 \x1b[31m\u202e\ud800 " + "W" * 500},
    }
    made = MadeUp(path, ("card", "spare"), facts=facts, emulated=True)
    sweep = [{**each, "offload": "all", "duration_s": 7, "repetitions": 3} for each in (GCM, CBC)]
    config = {"effort": "quick", "seed": 41, "precision": None, "sweep": sweep}
    made.folder.add_launch(Launch("vpn", 1, 1, False, "", config, {}, 1e9))
    means = {"server": (8e-4, 2e9, 1.5), "card": (4e-4, 5e8, 0.25), "spare": (8e-4, 2e9, 1.5)}
    for device, (rtt, throughput, load) in means.items():
        for point in (GCM, CBC):
            for repetition, share in enumerate(around(1, n=3), 1):
                output = f"{throughput * share:.0f} bit/s\n{HTML}\x1b[2J\u202e"
                step = Step("client", command(device, point["cipher"], repetition), output, TYPST)
                values = {
                    "rtt": rtt * share,
                    "throughput": throughput * share,
                    "cpu_load_server": load,
                }
                made.add(
                    "vpn", device, point, {"steps": {"load": step}, "evidence": KERNEL}, **values
                )
    broken = {"steps": {"load": Step("client", "iperf3 --broken", "", "unable to connect", 1)}}
    made.add("vpn", "card", GCM, {"outcome": "invalid", "reason": f"{HTML} {TYPST}"})
    made.add("vpn", "card", CBC, {"outcome": "failed", "reason": LATEX, **broken})
    chacha = {"cipher": "chacha20-poly1305"}
    made.add("vpn", "spare", chacha, {"outcome": "unsupported", "reason": "no such cipher"})
    return prepared(path)
