for document in ("paper", "report"):

    rule:
        name:
            f"build_{document}"
        input:
            WIRING.all_tables,
            WIRING.all_figures,
        output:
            WIRING.outputs(document),
        log:
            WIRING.log(f"build_{document}"),
        conda:
            "../envs/analysis.yaml"
        params:
            command=WIRING.command(document),
        shell:
            "{params.command:q} 2>{log:q}"
