for experiment in STUDY.known:

    rule:
        name:
            f"tables_{experiment}"
        input:
            records=STUDY.records(experiment),
            news=STUDY.news("tables", experiment),
        output:
            tidy=f"{RUN}/tables/{experiment}.csv",
            summary=f"{RUN}/tables/{experiment}-summary.csv",
            trials=f"{RUN}/tables/{experiment}-trials.csv",
            stamp=STUDY.stamp("tables", experiment),
        log:
            f"{RUN}/logs/tables_{experiment}.log",
        conda:
            "../envs/analysis.yaml"
        params:
            build=STUDY.build("tables", experiment),
        shell:
            "{params.build} {output.stamp:q} 2>{log:q}"


rule verdicts:
    input:
        tables=STUDY.each(
            "tables/{experiment}{table}.csv", table=["", "-summary", "-trials"]
        ),
        news=STUDY.news("verdicts"),
    output:
        answer=STUDY.reported(f"{RUN}/tables/answer.csv", "Verdicts"),
        advice=STUDY.reported(f"{RUN}/tables/advice.csv", "Verdicts"),
        best=STUDY.reported(f"{RUN}/tables/best.csv", "Verdicts"),
        control=STUDY.reported(f"{RUN}/tables/control.csv", "Verdicts"),
        unjudged=STUDY.reported(f"{RUN}/tables/unjudged.csv", "Verdicts"),
        claims=STUDY.reported(f"{RUN}/tables/claims.csv", "Verdicts"),
        checks=STUDY.reported(f"{RUN}/tables/checks.csv", "Verdicts"),
        timing=STUDY.reported(f"{RUN}/tables/timing.csv", "Verdicts"),
        stamp=STUDY.stamp("verdicts"),
    log:
        f"{RUN}/logs/verdicts.log",
    conda:
        "../envs/analysis.yaml"
    params:
        build=STUDY.build("verdicts"),
    shell:
        "{params.build} {output.stamp:q} 2>{log:q}"
