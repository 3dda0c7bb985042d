"""One job that builds from the records: `build.py JOB NAME FOLDER STYLE STAMP`.

The rules call this with `shell:`, since `script:` cannot start a Python whose path has a space.
Each job imports only what it needs, which is most of its time.
"""

import gc
import json
import sys

from figures.style import Style
from store.errors import UserError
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
        from analysis import verdicts

        verdicts.write(run)
    elif job == "figures":
        from figures import build

        build.build(run, name, style)
    elif job == "paper":
        from paper import pdf

        pdf.build(run, style)
    else:
        from paper import report

        report.build(run, style)


def main(job: str, name: str, folder: str, style: str, stamp: str) -> None:
    try:
        build(job, name, folder, Style.from_config(json.loads(style)))
    except (UserError, OSError) as error:
        sys.exit(f"nicbench: {error}")
    stamps.set_only(stamp)
    gc.freeze()  # Nothing needs sweeping at exit.


if __name__ == "__main__":
    main(*sys.argv[1:])
