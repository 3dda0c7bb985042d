for experiment in WIRING.experiments:

    rule:
        name:
            f"tables_{experiment}"
        input:
            WIRING.records(experiment),
        output:
            WIRING.tables(experiment),
        log:
            WIRING.log(f"tables_{experiment}"),
        conda:
            "../envs/analysis.yaml"
        params:
            command=WIRING.command("tables", experiment),
        shell:
            "{params.command:q} 2>{log:q}"


rule verdicts:
    """Claims, cross-checks, advice and timing."""
    input:
        WIRING.experiment_tables,
    output:
        [report(path, category="Verdicts") for path in WIRING.verdicts[:-1]],
        WIRING.verdicts[-1],
    log:
        WIRING.log("verdicts"),
    conda:
        "../envs/analysis.yaml"
    params:
        command=WIRING.command("verdicts"),
    shell:
        "{params.command:q} 2>{log:q}"
