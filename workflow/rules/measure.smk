# Raw records are no outputs: Snakemake would delete them when a job fails or is run again.
for position, experiment in enumerate(WIRING.pending):

    rule:
        name:
            f"measure_{experiment}"
        output:
            WIRING.measured(experiment),
        log:
            WIRING.log(f"measure_{experiment}"),
        priority: 1000 - position
        # All the cores there are, so that nothing runs beside a measurement.
        threads: workflow.cores or 1
        params:
            experiment=experiment,
        run:
            HOOKS.measure(params.experiment, log[0], output[0])
