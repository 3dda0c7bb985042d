"""Making text that came from a host or a file safe to show at a terminal."""


def printable(text: str) -> str:
    """Return `text` as one line, with nothing that a terminal would take as a command."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)
