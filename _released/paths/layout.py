"""The names that moved when the folders got their present layout."""


def _moved(old: str, new: str, modules: str) -> dict[str, str]:
    return {f"{old}.{name}": f"{new}.{name}" for name in modules.split()}


def _in(module: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), module)


MODULES = {
    **_moved("analysis", "analysis.verdicts", "advice answers cells claims"),
    **_moved(
        "analysis",
        "analysis.verdicts",
        "crosschecks findings ratios stability timing unjudged workloads",
    ),
    **_moved("analysis", "analysis.tables", "catalogue csvfile csvrows outcome summary tidy words"),
    **_moved("analysis.claims", "analysis.verdicts.claims", "measure model verdict"),
    **_moved("analysis", "store", "errors"),
    **_moved(
        "experiments", "experiments.tools.openssl", "accelerator_checks accelerators instructions"
    ),
    **_moved(
        "experiments",
        "nicbench.engine",
        "controller loop plan progress request schedule stopping study sweep",
    ),
    **_moved(
        "experiments",
        "nicbench.readiness",
        "datapath doctor doctor_text hostchecks hostsettings provision scaffold",
    ),
    **_moved("experiments.handshake", "experiments.tools.ab", "ab opened"),
    **_moved("experiments.https", "experiments.tools.openssl", "certificate tls"),
    **_moved("experiments.https", "experiments.tools.wrk", "fetched wrk"),
    **_moved("experiments.https", "experiments.tools.nginx", "nginx served"),
    **_moved("experiments.radius", "experiments.tools.freeradius", "freeradius generator load"),
    **_moved("experiments.scaling", "experiments.tools.openssl", "mask"),
    **_moved("experiments.speed", "experiments.tools.openssl", "algorithms"),
    **_moved(
        "experiments.vpn", "experiments.tools.strongswan", "charon inspection policies proof tunnel"
    ),
    **_moved("experiments.vpn", "experiments.tools.tunnels", "inner load traffic"),
    **_moved("hosts", "hosts.ssh", "claim passwords"),
    **_moved("hosts", "nicbench.readiness", "cleaning packages"),
    **_moved("hosts", "hosts.config", "fields inventory profile schema yamlfile"),
    **_moved("figures", "figures.kit", "build compare cpu drawing font items layout marks notes"),
    **_moved("figures", "figures.kit", "page plot points scales series sns style table text theme"),
    "analysis.capacity": "analysis.verdicts.host_cores",
    "experiments.readiness": "nicbench.readiness.examination",
    "experiments.speed.tool": "experiments.tools.openssl.speed",
    "nicbench.cli": "nicbench.commands.main",
}

NAMES = {
    "analysis.answers": _in("_released.advice_terminal", "marks"),
    "analysis.capacity": {"Capacity": "analysis.verdicts.host_cores:HostCores"}
    | {"capacities": "analysis.verdicts.host_cores:count"},
    "analysis.verdicts": _in("analysis.verdicts.judgement", "COLUMNS build write path table"),
    "analysis.words": _in("_released.retired", "levels spelt")
    | _in("_released.factoring", "factored"),
    "experiments.definition": _in("experiments.registry", "load"),
    "experiments.reading": _in("experiments.registry", "FOLDER descriptions describe judge"),
    "experiments.hostchecks": _in(
        "experiments.tools.openssl.loading", "accelerators unusable_accelerators complaint"
    )
    | _in("_released.retired", "reason"),
    "experiments.ktls.read": _in("experiments.tools.wrk.fetched", "request_time"),
    "experiments.radius.read": _in(
        "experiments.tools.freeradius.answered", "parse LATE_S BURST_LOSS AWAITED BUSY"
    ),
    "experiments.trial": _in("experiments.tools.templates", "render"),
    "experiments.vpn.load": _in("experiments.tools.ping", "PING")
    | _in("experiments.tools.iperf3", "IPERF3 PORT"),
    "figures.speed": _in("figures.kit.names", "NAMES") | {"WORDS": "figures.kit.names:TIMED"},
    "hosts.profile": {"load": "_released.retired:load_profile"},
}

ATTRIBUTES = {
    "paper.sources": {("Sources", "relabelled"): "_released.retired:relabelled"},
}
