"""One job that builds from the records: `build.py JOB NAME FOLDER STYLE STAMP`.

The rules call this with `shell:`, since `script:` cannot start a Python whose path has a space.
Each job imports only what it needs, which is most of its time.
"""

import gc
import json
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from figures.kit.style import Style
from store.errors import UserError
from store.folder import RunFolder
from workflow import stamps


def build(job: str, name: str, folder: str, style: Style) -> None:
    gc.disable()  # Importing pandas leaves no garbage to find.
    from analysis.run import Run

    gc.freeze()
    gc.enable()
    run = Run(folder, stored=job != "tables")
    if job == "tables":
        run.write_tables(name)
    elif job == "verdicts":
        from analysis.verdicts import judgement

        judgement.write(run)
    elif job == "figures":
        from figures.kit import build

        build.build(run, name, style)
        # Snakemake's own report takes a folder, since it cannot know the figures' names.
        (pictures := run.path / "logs" / "pictures" / name).mkdir(parents=True, exist_ok=True)
        for file in stamps.Stamps(run.folder, style).figures(name):
            if file.suffix == ".png":
                shutil.copy(file, pictures)
    elif job == "paper":
        from paper import pdf

        pdf.build(run, style)
    else:
        from paper import report

        report.build(run, style)


def main(job: str, name: str, folder: str, style: str, stamp: str) -> None:
    try:
        chosen = Style.from_config(json.loads(style))
        made_from = stamps.Stamps(RunFolder(folder), chosen).made_from(job, name)
        build(job, name, folder, chosen)
    except (UserError, OSError) as error:
        sys.exit(f"nicbench: {error}")
    stamps.write(stamp, made_from)
    gc.freeze()  # Nothing needs sweeping at exit.


if __name__ == "__main__":
    main(*sys.argv[1:])
