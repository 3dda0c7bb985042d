"""What lies behind the report's points: the trials of each, and their records, packed."""

import base64
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from analysis import naming, words
from analysis.run import describe
from analysis.tables import csvfile
from analysis.tables.redaction import without_definitions
from paper import files
from paper.document import Figure
from paper.sources import Sources

SAY = files.prose("report")
#: Records are packed in parts of about this many characters, and a click unpacks only one.
_PART_LENGTH = 400_000
#: Of a longer output, the report keeps the start and the end.
LONGEST_OUTPUT = 200_000
_PARTLY = "valid, but without a usable value of this metric"


@dataclass(frozen=True)
class Spot:
    """A plotted point, at fractions of the image from its left and top."""

    x: float
    y: float
    label: str
    #: The number of its entry in the index.
    entry: int
    #: It has no value, so a cross or a word stands in its place.
    is_mark: bool = False


def pack(content: object) -> str:
    """Compress content for the page. Base64 has no character that could end an HTML element."""
    packed = zlib.compress(json.dumps(content, separators=(",", ":")).encode())
    return base64.b64encode(packed).decode()


class Evidence:
    """Collects an entry for each thing that a reader can open, then packs all that they name."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._entries: list[dict[str, Any]] = []
        self._values: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._trials: dict[str, dict[str, Any]] = {}
        for experiment in sources.run.experiments:
            description = describe(experiment)
            columns = [
                *description.factors,
                *description.labels,
                "trial",
                "metric",
                "value",
                "unit",
            ]
            for each in csvfile.records(
                sources.run.tidy(experiment)[columns].dropna(subset="value")
            ):
                self._values[each["trial"]].append(each)
            listed = sources.run.trials(experiment)[
                ["trial", "device", "status", "reason", "standing"]
            ]
            self._trials |= {each["trial"]: each for each in csvfile.records(listed)}

    def entry(self, title: str, trials: Iterable[str], text: str = "") -> int:
        """Add what a row of a table opens. Its trials may be of two devices, so each names its own."""
        listed = (self._trials[name] for name in trials)
        label = self._sources.label
        return self._add(
            title, text, {it["trial"]: f"{label(it['device'])}, {it['status']}" for it in listed}
        )

    def _add(self, title: str, text: str, values: dict[str, str]) -> int:
        trials = [[name, value or self._trials[name]["status"]] for name, value in values.items()]
        reasons = [self._reason(name, value) for name, value in values.items()]
        self._entries.append({"title": title, "text": text, "trials": trials, "reasons": reasons})
        return len(self._entries) - 1

    def _reason(self, trial: str, value: str) -> str:
        """Return why a trial was left out, or "" if it was not."""
        listed = self._trials[trial]
        if listed["status"] == "ok":
            return _PARTLY if value == "left out" else ""
        return ": ".join(filter(None, [listed["status"], words.clipped(listed["reason"])]))

    def spots(self, figure: Figure) -> list[Spot]:
        if not figure.experiment:
            return []
        description = describe(figure.experiment)
        names = [*description.factors, *description.labels]
        points = csvfile.records(self._sources.figure_data(figure.name, figure.experiment))
        # The legend names a point's series, so its label adds only what varies within a series.
        series = len({point["legend"] for point in points})
        varied = [
            name
            for name in [*names, "metric"]
            if len({(point["legend"], str(point[name])) for point in points}) > series
        ]
        spots = []
        for point in points:
            value = _value(point)
            named = point | {"metric": naming.metric(figure.experiment, point["metric"])}
            place = naming.point(figure.experiment, {it: named[it] for it in varied or names[:1]})
            label = f"{', '.join(filter(None, [point['legend'], place]))}: {value}"
            values = {name: self._value_of(name, point, names) for name in point["trials"].split()}
            # A valid trial is left out where it could not give this one metric.
            for name in point["left_out"].split():
                values[name] = "left out" if self._trials[name]["status"] == "ok" else ""
            reason = words.clipped(point["reason"]) if "left out" in values.values() else ""
            about = SAY.plotted_point(
                named, naming.point(figure.experiment, {it: point[it] for it in names}), reason
            )
            entry = self._add(label, str(about), values)
            is_mark = point["status"] not in ("ok", "published")
            spots.append(Spot(point["x_fraction"], point["y_fraction"], label, entry, is_mark))
        return spots

    def _value_of(self, trial: str, point: dict[str, Any], names: list[str]) -> str:
        """Return what one trial put into a point's mean."""
        for each in self._values[trial]:
            if all(str(each[name]) == str(point[name]) for name in ("metric", *names)):
                return words.amount(each["value"], each["unit"])
        return ""

    def packed(self) -> tuple[str, list[str]]:
        """Return the index and the parts. The index gives the first trial of each part."""
        named = sorted({name for entry in self._entries for name, _ in entry["trials"]})
        firsts, parts = [], []
        for part in self._parts(named):
            firsts.append(next(iter(part)))
            parts.append(pack(part))
        return pack({"entries": self._entries, "firsts": firsts}), parts

    def _parts(self, trials: list[str]) -> Iterator[dict[str, Any]]:
        part, size = {}, 0
        for trial in trials:
            part[trial] = record = self._record(trial)
            size += 500 + sum(len(step["stdout"]) + len(step["stderr"]) for step in record["steps"])
            if size > _PART_LENGTH:
                yield part
                part, size = {}, 0
        if part:
            yield part

    def _record(self, trial: str) -> dict[str, Any]:
        record = self._sources.run.folder.record(trial)
        listed = self._trials[trial]
        read = [
            " ".join(
                str(row[n])
                for n, level in record.factors.items()
                if _is_own_level(row.get(n, level), level)
            )
            + f" {naming.metric(record.experiment, row['metric'])} {words.amount(row['value'], row['unit'])}"
            for row in self._values[trial]
        ]
        facts = {
            "Record": f"raw/{trial}.json",
            "Device": self._sources.label(record.device, record.placement),
            "Settings": words.point(without_definitions({**record.factors, **record.parameters})),
            "Status": ": ".join(
                filter(None, [listed["status"], record.reason or listed["reason"]])
            ),
            "Replaced": "" if listed["standing"] in ("current", "profile") else listed["standing"],
            "Source": record.source and f"{record.source.file}, line {record.source.line}",
        }
        steps = [
            {
                "name": name,
                "host": step.host,
                "command": step.command,
                "stdout": shortened(step.stdout),
                "stderr": shortened(step.stderr),
                "exit_status": None if record.source and not step.command else step.exit_status,
            }
            for name, step in record.steps.items()
        ]
        return {
            "facts": {name: text for name, text in facts.items() if text},
            "steps": steps,
            "values": "\n".join(each.strip() for each in read),
            "evidence": shortened(
                "\n".join(f"{n}: {json.dumps(each)}" for n, each in record.evidence.items())
            ),
        }


def _is_own_level(level: object, filed: object) -> bool:
    """Return whether a row has another level than its record, as verifying has in a signing trial."""
    return filed is not None and level != filed


def shortened(output: str) -> str:
    if len(output) <= LONGEST_OUTPUT:
        return output
    half, cut = LONGEST_OUTPUT // 2, len(output) - LONGEST_OUTPUT
    return f"{output[:half]}\n[{cut:,} characters are only in the record]\n{output[-half:]}"


def _value(point: dict[str, Any]) -> str:
    if point["status"] not in ("ok", "published"):
        return str(point["status"])
    return words.estimate(point["mean"], point["low"], point["high"], point["unit"])
