"""`nicbench stop DIR`."""

from nicbench.commands.arguments import Folder


def command(folder: Folder) -> None:
    """End a run as Ctrl-C does, and wait until its hosts are clean."""
    from nicbench.engine import status
    from store.folder import RunFolder

    run = RunFolder(folder)
    stopped = status.stop(run)
    now = status.read(run)
    opening = "Stopped" if stopped else f"Nothing is running in {folder}: it is {now.state}"
    message = f"{opening}, with {now.done:,} of {now.planned:,} trials done."
    if now.state != "finished":
        message += " The same `run` command goes on from here."
    print(message)
