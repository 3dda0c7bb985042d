"""The trials in the logs of radperf and radclient."""

from collections.abc import Iterator

from analysis.importers.sheet.table import Entry
from analysis.importers.sheet.trial import LoggedTrial, by_metric, mostly_errors, rows_of
from analysis.importers.study import ToolRun
from store.errors import UserError
from store.records import Row


def trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    """Yield the run's one trial."""
    values = by_metric(run.values)
    sent, accepted, lost = values["sent"].value, values["accepted"], values["lost"]
    offered_rate = entry.levels.get("rate")
    workload = "sustained" if offered_rate else "batch"
    if entry.levels.get("workload", workload) != workload:
        raise UserError("the workload is `batch` with no rate, or `sustained` with one")
    rows = rows_of(values, "sent", "accepted", "rejected", "lost")
    rows.append(lost.marked(Row("loss", lost.value / sent, "ratio")))
    conditions = {}
    if "duration" in values:  # radclient gives no time.
        duration_s, rate = values["duration"].value, values["request_rate"]
        served_rate = accepted.value / duration_s
        rows.append(rate.marked(Row("served_rate", served_rate, rate.unit)))
        if isinstance(offered_rate, int):
            rows.append(rate.marked(Row("throughput_ratio", served_rate / offered_rate, "ratio")))
        else:
            rows.append(rate.marked(Row("batch_time", duration_s, "s")))
            conditions["requests"] = int(sent)
    problem = mostly_errors(values["rejected"].value, sent)
    if not accepted.value:
        problem = "no request was accepted"
    yield LoggedTrial(
        rows, accepted.line, conditions, {"workload": workload, "rate": None}, problem
    )
