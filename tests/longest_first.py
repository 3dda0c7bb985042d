"""A pytest plugin that starts with the long files, so that both workers end at about the same time.

pytest-xdist would order the files by their number of tests, and so run a single long one last.
"""

import pytest


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    ranks = {}
    for item in items:
        rank = 1 if item.get_closest_marker("lab") else 2 if item.get_closest_marker("slow") else 3
        ranks[item.path] = min(rank, ranks.get(item.path, rank))
    # The first of these boots a guest for all of them. A worker that took another would wait for it.
    for place, path in enumerate(path for path in ranks if path.parent.name == "kernel"):
        ranks[path] = 3 if place else 0
    items.sort(key=lambda item: ranks[item.path])
