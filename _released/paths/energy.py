"""Energy left `ktls` when every experiment came to be metered."""

MODULES = {
    "experiments.ktls.energy": "experiments.tools.energy.demanded",
    "experiments.ktls.joules": "experiments.tools.energy.joules",
}
