"""Text that came from a host, made safe to show."""


def printable(text: str) -> str:
    """One line, with nothing that a terminal would take as a command."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)
