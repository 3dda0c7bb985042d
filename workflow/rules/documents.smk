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
            folder=lambda _: WIRING.folder,
            document=document,
        script:
            "../scripts/build_document.py"
