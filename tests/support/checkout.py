"""A copy of the project's source, for tests that add to it or take from it."""

import shutil

from tests.support.lab import ROOT


def copy(folder):
    left_out = shutil.ignore_patterns(".*", "tests", "docs", "results", "dist", "example-run")
    return shutil.copytree(ROOT, folder, ignore=left_out)
