"""Installs conda-forge's Python into a folder. `./run` calls this with the old Python that it found."""

import asyncio
import sys
from pathlib import Path

import rattler


async def fetch(folder: Path) -> None:
    packages = await rattler.solve(
        ["conda-forge"], ["python 3.11.*"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, target_prefix=folder, show_progress=False)


asyncio.run(fetch(Path(sys.argv[1])))
