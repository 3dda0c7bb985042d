"""`nicbench stop DIR`."""

from nicbench.commands.arguments import Folder


def command(folder: Folder) -> None:
    """Stop a run, and wait until its hosts are cleaned up.

    The finished trials are kept. To resume, repeat the command that started the run.
    """
    from nicbench.engine import status
    from store.folder import RunFolder

    run = RunFolder(folder)
    stopped = status.stop(run)
    now = status.read(run)
    opening = "Stopped" if stopped else f"Nothing is running in {folder}. Its run has {now.state}"
    message = f"{opening}, with {now.done:,} of {now.planned:,} trials done."
    if now.state != "finished":
        message += " To go on, repeat the command that started the run."
    print(message)
