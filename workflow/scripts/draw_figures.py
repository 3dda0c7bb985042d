from analysis.run import Run
from figures.build import build
from figures.style import Style
from workflow.stamps import job

with job(snakemake.log[0], snakemake.output[-1]):
    run = Run(snakemake.params.folder, stored=True)
    build(run, snakemake.params.name, Style.from_config(snakemake.config))
