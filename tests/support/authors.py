"""The main study's logs as a run folder, imported once for all the tests of a process."""

from analysis.importers import import_logs

_made = {}


def imported(shared, tmp_path_factory):
    """The run folder. Every test gets the same one, so none may write to it."""
    if shared not in _made:
        results = tmp_path_factory.mktemp("authors")
        import_logs(shared / "published" / "smartnic-crypto", results)
        _made[shared] = results
    return _made[shared]
