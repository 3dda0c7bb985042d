"""The code of a study's own experiments in a bundle, without which their records cannot be read."""

import functools
import io
import itertools
import re
import shutil
import tempfile
import tokenize
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.bundle.anonymizer import Anonymizer
from analysis.bundle.archive import STUDY
from analysis.tables.redaction import RedactedFolder
from experiments import registry
from store.encoding import decode
from store.errors import UserError
from store.folder import RunFolder
from store.scrubber import REMOVED, SECRET_NAME
from store.secrets import Secrets

#: Any other file, such as a key or a data set, stays at home.
_ENDINGS = (".py", ".yaml")
#: These say what the hosts run, and so may hold the arguments that the records withhold.
_MEASURING_FILES = ("measure.py", "sweep.yaml")
#: From Python 3.12, the text of an f-string is a token of its own.
_TEXT_TOKENS = ("STRING", "COMMENT", "FSTRING_MIDDLE")
_STRING = re.compile(
    r"""(?P<opening>[A-Za-z]*(?P<quote>'''|\"\"\"|'|"))(?P<text>.*)(?P=quote)""", re.S
)


def copy(run: RedactedFolder, anonymizer: Anonymizer | None, bundle: Path) -> bool:
    """Copy the code for a run's records, without private text. Return whether any was taken out."""
    root = _experiments_folder()
    used = [name for name in run.experiments() if root and (root / name / "read.py").exists()]
    if root is None or not used:
        return False
    stored = RunFolder(run.path)
    arguments = Secrets.joined(
        run.secrets_of(record) for name in used for record in stored.records(name)
    )

    def scrub(secrets: Secrets, text: str) -> str:
        text = run.scrubber.scrub_text(secrets.redact_text(text))
        return str(anonymizer.scrub(text)) if anonymizer else text

    is_changed = False
    for path in _source_files(root, used):
        secrets = arguments if path.name in _MEASURING_FILES else run.secrets
        text, scrubbed = _scrub_file(path, functools.partial(scrub, secrets))
        is_changed |= scrubbed != text
        target = bundle / STUDY / "experiments" / path.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(scrubbed, "utf-8")
    return is_changed


@contextmanager
def registered(bundle: Path, listed: Iterable[str]) -> Iterator[None]:
    """Run a bundle's code, and let it stand in for the present study's through the block.

    Only the `listed` files are run, from a copy, so no compiled file beside them is loaded.
    """
    earlier = _experiments_folder()
    code = [file for file in listed if file.startswith(f"{STUDY}/")]
    with tempfile.TemporaryDirectory(prefix="nicbench-") as name:
        for file in code:
            Path(name, file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(bundle / file, Path(name, file))
        try:
            if code:
                registry.add_study(Path(name, STUDY), workloads=False)
            yield
        finally:
            registry.add_study(earlier.parent if earlier else None, workloads=False)


def _experiments_folder() -> Path | None:
    """Return the `experiments` folder of the registered study, if it has one in Python."""
    own = (name for name in registry.descriptions() if not registry.is_shipped(name))
    return next((folder.parent for folder in map(registry.folder, own) if folder), None)


def _source_files(root: Path, used: list[str]) -> Iterator[Path]:
    """Yield the files of the used experiments, and the modules that experiments may share."""
    for path in sorted(root.rglob("*")):
        parts = path.relative_to(root).parts
        if path.is_file() and not any(part.startswith(".") for part in parts):
            is_shared = path.suffix == ".py" and not (root / parts[0] / "read.py").exists()
            if is_shared or (parts[0] in used and path.suffix in _ENDINGS):
                yield path


def _scrub_file(path: Path, scrub: Callable[[str], str]) -> tuple[str, str]:
    """Return a file's text as it is, and scrubbed."""
    if path.suffix != ".py":
        text = decode(path.read_bytes())
        return text, scrub(text)
    try:
        with tokenize.open(path) as file:
            text = file.read()
        return text, _scrub_python(text, scrub)
    except (SyntaxError, UnicodeError, tokenize.TokenError) as error:
        raise UserError(f"{path} cannot go into the bundle, as it is no Python: {error}") from error


def _scrub_python(source: str, scrub: Callable[[str], str]) -> str:
    """Scrub strings and comments alone. In code, `record.name` would pass for a host's name."""
    line_starts = [0, *itertools.accumulate(map(len, io.StringIO(source)))]
    pieces, done, before = [], 0, ("", "")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if tokenize.tok_name[token.type] in _TEXT_TOKENS:
            start, end = (line_starts[row - 1] + column for row, column in (token.start, token.end))
            text = source[start:end]
            if token.type == tokenize.STRING and (string := _STRING.fullmatch(text)):
                is_secret = before[1] in ("=", ":") and SECRET_NAME.search(before[0].strip("'\""))
                inner = REMOVED if is_secret else scrub(string["text"])
                text = f"{string['opening']}{inner}{string['quote']}"
            else:
                text = scrub(text)
            pieces += [source[done:start], text]
            done = end
        before = (before[1], token.string)
    return "".join([*pieces, source[done:]])
