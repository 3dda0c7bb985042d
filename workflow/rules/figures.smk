# Which figures there are depends on the data, so the output is their index.
for experiment in STUDY.known:

    rule:
        name:
            f"figures_{experiment}"
        input:
            tidy=STUDY.table(experiment),
            summary=STUDY.table(experiment, "-summary"),
            trials=STUDY.table(experiment, "-trials"),
            news=STUDY.news("figures", experiment),
        output:
            listing=f"{RUN}/figures/{experiment}.json",
            pictures=STUDY.pictures(experiment),
            stamp=STUDY.stamp("figures", experiment),
        log:
            f"{RUN}/logs/figures_{experiment}.log",
        conda:
            "../envs/analysis.yaml"
        params:
            build=STUDY.build("figures", experiment),
        shell:
            "{params.build} {output.stamp:q} 2>{log:q}"


rule figures_overview:
    """What SmartNICs are, whatever the run measured."""
    input:
        news=STUDY.news("figures", "overview"),
    output:
        listing=f"{RUN}/figures/overview.json",
        pictures=STUDY.pictures("overview"),
        stamp=STUDY.stamp("figures", "overview"),
    log:
        f"{RUN}/logs/figures_overview.log",
    conda:
        "../envs/analysis.yaml"
    params:
        build=STUDY.build("figures", "overview"),
    shell:
        "{params.build} {output.stamp:q} 2>{log:q}"
