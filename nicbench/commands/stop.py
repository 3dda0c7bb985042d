"""`nicbench stop DIR`."""

from nicbench.commands.arguments import Folder


def command(folder: Folder) -> None:
    """End a run as Ctrl-C does, and wait until its hosts are clean."""
    from nicbench.engine import status
    from store.folder import RunFolder

    run = RunFolder(folder)
    stopped = status.stop(run)
    found = status.read(run)
    print(
        f"{'Stopped' if stopped else f'Nothing is running in {folder}: it is {found.state}'}, "
        f"with {found.done:,} of {found.planned:,} trials done."
        + " The same `run` command goes on from here."
        * (found.state != "finished")
    )
