"""Draws flame graphs with Brendan Gregg's flamegraph.pl, where this machine has it."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from store.errors import UserError

#: The Debian package that has the program. Fedora's is `flamegraph`.
PACKAGE = "libdevel-nytprof-perl"
WIDTH_PX = 1200
_DEBIAN_PATH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
_SVG = "{http://www.w3.org/2000/svg}"


class FlameBox(NamedTuple):
    """One function in a flame graph, placed in pixels."""

    x: float
    y: float
    width: float
    colour: str
    #: As much of its name as fits in it.
    label: str
    #: Its whole name, with its share.
    title: str


def program() -> str | None:
    """Return the path of flamegraph.pl, if it is installed."""
    return shutil.which("flamegraph.pl") or shutil.which(_DEBIAN_PATH)


def draw(path: str, folded: str) -> str:
    """Return the SVG that the program at `path` makes of folded stacks. It is the same each time."""
    command = [path, "--hash", f"--width={WIDTH_PX}", "--minwidth=2"]
    done = subprocess.run(command, input=folded, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise UserError(f"{path} failed: {' '.join(done.stderr.split())[:200]}")
    return done.stdout


def boxes(svg: str) -> list[FlameBox]:
    """Return a flame graph's boxes. The report takes only these, and so none of the SVG's scripts."""
    found = []
    for group in ElementTree.fromstring(svg).iter(f"{_SVG}g"):
        title, label = group.findtext(f"{_SVG}title"), group.findtext(f"{_SVG}text")
        if title and (box := group.find(f"{_SVG}rect")) is not None:
            x, y, width = (float(box.attrib[name]) for name in ("x", "y", "width"))
            found.append(FlameBox(x, y, width, box.attrib["fill"], label or "", title))
    return sorted(found)
