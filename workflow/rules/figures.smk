for name in WIRING.figure_sets:

    rule:
        name:
            f"figures_{name}"
        input:
            WIRING.figure_inputs(name),
        output:
            [report(path, category=name) for path in WIRING.reported(name)],
            WIRING.figures(name),
        log:
            WIRING.log(f"figures_{name}"),
        conda:
            "../envs/analysis.yaml"
        params:
            command=WIRING.command("figures", name),
        shell:
            "{params.command:q} 2>{log:q}"
