for experiment in STUDY.known_experiments:

    rule:
        name:
            f"tables_{experiment}"
        input:
            records=STUDY.records(experiment),
        output:
            tidy=f"{RUN}/tables/{experiment}.csv",
            summary=f"{RUN}/tables/{experiment}-summary.csv",
            trials=f"{RUN}/tables/{experiment}-trials.csv",
            stamp=f"{RUN}/logs/stamps/tables_{experiment}.json",
        log:
            f"{RUN}/logs/tables_{experiment}.log",
        conda:
            "../envs/analysis.yaml"
        params:
            experiment=experiment_of,
        shell:
            f"{BUILD} tables {{params.experiment}} {STUDY.options('tables')} 2>{{log:q}}"


rule verdicts:
    input:
        tables=STUDY.for_each_experiment(
            "tables/{experiment}.csv",
            "tables/{experiment}-summary.csv",
            "tables/{experiment}-trials.csv",
        ),
    output:
        answer=STUDY.reported(f"{RUN}/tables/answer.csv", "Verdicts"),
        advice=STUDY.reported(f"{RUN}/tables/advice.csv", "Verdicts"),
        best=STUDY.reported(f"{RUN}/tables/best.csv", "Verdicts"),
        control=STUDY.reported(f"{RUN}/tables/control.csv", "Verdicts"),
        unjudged=STUDY.reported(f"{RUN}/tables/unjudged.csv", "Verdicts"),
        claims=STUDY.reported(f"{RUN}/tables/claims.csv", "Verdicts"),
        checks=STUDY.reported(f"{RUN}/tables/checks.csv", "Verdicts"),
        timing=STUDY.reported(f"{RUN}/tables/timing.csv", "Verdicts"),
        health=STUDY.reported(f"{RUN}/tables/health.csv", "Verdicts"),
        stamp=f"{RUN}/logs/stamps/verdicts.json",
    log:
        f"{RUN}/logs/verdicts.log",
    conda:
        "../envs/analysis.yaml"
    shell:
        f"{BUILD} verdicts {STUDY.options('verdicts')} 2>{{log:q}}"
