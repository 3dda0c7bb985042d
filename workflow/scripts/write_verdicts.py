from analysis import verdicts
from analysis.run import Run
from workflow.stamps import job

with job(snakemake.log[0], snakemake.output[-1]):
    verdicts.write(Run(snakemake.params.folder, stored=True))
