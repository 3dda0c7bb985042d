# The records go to raw/<experiment>/. They are no outputs, since Snakemake deletes those when a job
# fails or runs again. Trials on all placements are interleaved, so an experiment is one job.
for position, experiment in enumerate(STUDY.known):

    rule:
        name:
            f"measure_{experiment}"
        input:
            STUDY.plan(experiment),
        output:
            measured=touch(f"{RUN}/logs/{experiment}.measured"),
        log:
            f"{RUN}/logs/measure_{experiment}.log",
        priority: 1000 - position
        localrule: True
        # All the cores there are, so that nothing runs beside a measurement.
        threads: workflow.cores or 1
        params:
            experiment=experiment,
        run:
            HOOKS.measure(params.experiment, log[0])
