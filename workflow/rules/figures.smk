# Which figures there are depends on the data, so the output is their index.
for experiment in STUDY.known_experiments:

    rule:
        name:
            f"figures_{experiment}"
        input:
            tidy=f"{RUN}/tables/{experiment}.csv",
            summary=f"{RUN}/tables/{experiment}-summary.csv",
            trials=f"{RUN}/tables/{experiment}-trials.csv",
        output:
            listing=f"{RUN}/figures/{experiment}.json",
            pictures=STUDY.pictures(experiment),
            stamp=f"{RUN}/logs/stamps/figures_{experiment}.json",
        log:
            f"{RUN}/logs/figures_{experiment}.log",
        conda:
            "../envs/analysis.yaml"
        params:
            experiment=experiment_of,
        shell:
            f"{BUILD} figures {{params.experiment}} {STUDY.options('figures')} 2>{{log:q}}"


rule figures_overview:
    """What SmartNICs are, whatever the run measured."""
    input:
        STUDY.first_measurement,
    output:
        listing=f"{RUN}/figures/overview.json",
        pictures=STUDY.pictures("overview"),
        stamp=f"{RUN}/logs/stamps/figures_overview.json",
    log:
        f"{RUN}/logs/figures_overview.log",
    conda:
        "../envs/analysis.yaml"
    shell:
        f"{BUILD} figures overview {STUDY.options('figures')} 2>{{log:q}}"
