rule build_paper:
    input:
        advice=f"{RUN}/tables/advice.csv",
        overview=f"{RUN}/figures/overview.json",
        figures=STUDY.for_each_experiment("figures/{experiment}.json"),
    output:
        pdf=f"{RUN}/paper/paper.pdf",
        stamp=f"{RUN}/logs/stamps/paper.json",
    log:
        f"{RUN}/logs/build_paper.log",
    conda:
        "../envs/analysis.yaml"
    shell:
        f"{BUILD} paper {STUDY.options('paper')} 2>{{log:q}}"


rule build_report:
    input:
        advice=f"{RUN}/tables/advice.csv",
        overview=f"{RUN}/figures/overview.json",
        figures=STUDY.for_each_experiment("figures/{experiment}.json"),
    output:
        page=f"{RUN}/report.html",
        stamp=f"{RUN}/logs/stamps/report.json",
    log:
        f"{RUN}/logs/build_report.log",
    conda:
        "../envs/analysis.yaml"
    shell:
        f"{BUILD} report {STUDY.options('report')} 2>{{log:q}}"
