rule build_paper:
    input:
        advice=ancient(f"{RUN}/tables/advice.csv"),
        overview=ancient(f"{RUN}/figures/overview.json"),
        figures=STUDY.each("figures/{experiment}.json"),
        news=STUDY.news("paper"),
    output:
        pdf=f"{RUN}/paper/paper.pdf",
        stamp=STUDY.stamp("paper"),
    log:
        f"{RUN}/logs/build_paper.log",
    conda:
        "../envs/analysis.yaml"
    params:
        build=STUDY.build("paper"),
    shell:
        "{params.build} {output.stamp:q} 2>{log:q}"


rule build_report:
    input:
        advice=ancient(f"{RUN}/tables/advice.csv"),
        overview=ancient(f"{RUN}/figures/overview.json"),
        figures=STUDY.each("figures/{experiment}.json"),
        news=STUDY.news("report"),
    output:
        page=f"{RUN}/report.html",
        stamp=STUDY.stamp("report"),
    log:
        f"{RUN}/logs/build_report.log",
    conda:
        "../envs/analysis.yaml"
    params:
        build=STUDY.build("report"),
    shell:
        "{params.build} {output.stamp:q} 2>{log:q}"
