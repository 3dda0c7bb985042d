"""Any text as LaTeX, and a figure as a float that is ready for `\\input`.

The commands here need no package and no font encoding. pylatexenc's do: with `\\CYRZH` or `\\dh`
in a host's text, pdflatex would stop.
"""

import functools
import unicodedata

#: A wider figure spans both columns.
_MAX_COLUMN_IN = 4.5
#: A longer word may be broken anywhere.
_MAX_WORD_LENGTH = 24
_COMMANDS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "\u00a0": "~",
    "–": "--",
    "—": "---",
    "’": "'",
    "“": "``",
    "”": "''",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    **{
        char: f"\\{name}{{}}"
        for char, name in zip(
            "øØłŁæÆœŒı", ["o", "O", "l", "L", "ae", "AE", "oe", "OE", "i"], strict=True
        )
    },
    "−": "$-$",
    "×": r"$\times$",
    "µ": r"$\mu$",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "∞": r"$\infty$",
    "§": r"\S{}",
    "¶": r"\P{}",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "●": r"$\bullet$",
    "◐": r"$\odot$",
    "○": r"$\circ$",
}
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvdc", strict=True))


def escape(text: str) -> str:
    """Return ASCII that any engine sets as this text. A letter that it may lack becomes a code."""
    return " ".join(map(_escape_word, text.split(" ")))


def _escape_word(word: str) -> str:
    # Doubled, a hyphen, a quote or a comma would become one ligature.
    letters = [
        char + "{}" if char == following and char in "-'," else _escape_character(char)
        for char, following in zip(word, word[1:] + " ", strict=False)
    ]
    return (r"\allowbreak{}" if len(word) > _MAX_WORD_LENGTH else "").join(letters)


def _escape_character(char: str) -> str:
    if char in _COMMANDS:
        return _COMMANDS[char]
    if char.isascii():
        return char if char.isprintable() else " "
    base, *accents = list(unicodedata.normalize("NFD", char))
    if base.isascii() and base.isalpha() and all(each in _ACCENTS for each in accents):
        return functools.reduce(lambda text, each: f"\\{_ACCENTS[each]}{{{text}}}", accents, base)
    return f"{{[}}U+{ord(char):04X}{{]}}\\allowbreak{{}}"


def figure_float(name: str, caption: str, width_in: float) -> str:
    kind = "figure*" if width_in > _MAX_COLUMN_IN else "figure"
    return (
        "% Written by nicbench. The next build replaces this file.\n"
        f"\\begin{{{kind}}}[t]\n  \\centering\n  \\includegraphics{{{name}.pdf}}\n"
        f"  \\caption{{{escape(caption)}}}\n  \\label{{fig:{name}}}\n\\end{{{kind}}}\n"
    )
