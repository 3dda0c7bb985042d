rule companions:
    """The same for the companion studies."""
    input:
        WIRING.everything,


rule tables:
    """From the records at hand; contacts no host."""
    input:
        WIRING.all_tables,


rule figures:
    """From the records at hand; contacts no host."""
    input:
        WIRING.all_figures,


rule paper:
    """From the records at hand; contacts no host."""
    input:
        WIRING.document("paper"),


rule:
    # `report` is a keyword of Snakemake's, so this rule is named from within.
    name:
        "report"
    input:
        WIRING.document("report"),


for experiment in WIRING.known:

    rule:
        name:
            experiment
        input:
            WIRING.experiment(experiment),
