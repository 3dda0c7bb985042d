from analysis.run import Run
from figures.style import Style
from paper import pdf, report
from workflow.stamps import job

with job(snakemake.log[0], snakemake.output[-1]):
    build = {"paper": pdf.build, "report": report.build}[snakemake.params.document]
    build(Run(snakemake.params.folder, stored=True), Style.from_config(snakemake.config))
