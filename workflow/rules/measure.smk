# The records go to raw/<experiment>/. They are no outputs, since Snakemake deletes those when a job
# fails or runs again. Trials on all placements are interleaved, so an experiment is one job. It is
# a checkpoint, since what it finds decides which tables are out of date.
for position, experiment in enumerate(STUDY.known_experiments):

    checkpoint:
        name:
            f"measure_{experiment}"
        input:
            STUDY.inventory_and_sweep(experiment),
        output:
            measured=touch(f"{RUN}/logs/{experiment}.measured"),
        log:
            f"{RUN}/logs/measure_{experiment}.log",
        priority: 1000 - position
        localrule: True
        # All the cores there are, so that nothing runs beside a measurement.
        threads: workflow.cores or 1
        params:
            experiment=experiment_of,
        run:
            HOOKS.measure(params.experiment, Path(log[0]))
