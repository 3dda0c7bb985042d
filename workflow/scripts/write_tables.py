from analysis.run import Run
from workflow.stamps import job

with job(snakemake.log[0], snakemake.output[-1]):
    Run(snakemake.params.folder).write_tables(snakemake.params.experiment)
