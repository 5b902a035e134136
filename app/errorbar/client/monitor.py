"""A monitor as the server last described it, and as the sentences and tables that a terminal or a notebook shows."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from errorbar import formatting
from errorbar.client.notebook import blocks_as_html
from errorbar.client.summary import Blocks, Grid, Words, estimate_text
from errorbar.formatting import plural
from errorbar.schemas import monitors as schemas
from errorbar.schemas.base import Estimate
from errorbar.vocabulary import Verdict

VERDICTS: dict[schemas.MonitorStatus, Verdict] = {
    "ok": "pass",
    "alarm": "fail",
    "waiting": "inconclusive",
    "silent": "inconclusive",
}
"""Each status takes the colour and the exit code of this verdict of a gate."""

_WINDOW_FIELDS = ("start", "end", "status", "n", "labelled", "late_predictions", "late_labels", "run")


class Monitor(schemas.Monitor):
    """The fields of the server's answer, such as `status`, `summary` and `alarms`."""

    def __repr__(self) -> str:
        return formatting.printable(f"<{_title(self)}: {self.status}. {self.summary}>", keep="")

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return blocks_as_html(blocks(self), (warning.message for warning in self.warnings))


def blocks(monitor: Monitor) -> Blocks:
    """Yield the monitor's title and status, its alarms, how each rule stands, and the rows that it has had."""
    yield Words(_title(monitor), "strong")
    yield Words(f"{monitor.status.upper()}. {monitor.summary}", "strong", VERDICTS[monitor.status])
    if monitor.alarms:
        alarms = [
            (
                _when(monitor, alarm.window),
                monitor.watched[alarm.rule_number].statement + _case(alarm),
                _when(monitor, alarm.began),
                estimate_text(alarm.estimate, alarm.limit),
                formatting.significant(alarm.limit, limits=[alarm.estimate.value or 0]),
            )
            for alarm in monitor.alarms
        ]
        yield Grid(["alarm in", "rule", "began about", "estimate since", "limit"], alarms, right=[4])
    rules = [
        (rule.statement, f"{rule.windows:,}", formatting.number(rule.evidence, 2, limits=[1]) + _case(rule))
        for rule in monitor.watched
    ]
    yield Grid(["rule", "windows judged", "evidence against it (1 is an alarm)"], rules, right=[1])
    yield Words(_counts(monitor))
    judged = "as they fall due" if monitor.advance == "clock" else "when the monitor is advanced"
    yield Words(f"Windows of {monitor.window} wait {monitor.label_delay} for labels, and are judged {judged}.", "faint")


def windows_blocks(monitor: Monitor, windows: Sequence[schemas.MonitorWindow]) -> Blocks:
    """Yield a table of the windows with a column for each rule, and then why any of them failed."""
    rows = [
        (
            _when(monitor, window.start),
            Words("alarm", verdict="fail") if window.alarms else window.status,
            f"{window.n:,}",
            f"{window.labelled:,}",
            f"{window.late_predictions + window.late_labels:,}",
            estimate_text(window.preview.positive_rate if window.preview else None),
            *(_figures(window, number) for number in range(len(monitor.rules))),
            window.run or "",
        )
        for window in windows
    ]
    headers = ["start (UTC)", "status", "rows", "labelled", "late", "positive rate"]
    yield Grid([*headers, *(rule.statement for rule in monitor.watched), "run"], rows, right=[2, 3, 4])
    for window in windows:
        if window.error:
            yield Words(f"The window of {_when(monitor, window.start)} failed: {window.error}", verdict="fail")


def windows_table(windows: Sequence[schemas.MonitorWindow]) -> dict[str, list[Any]]:
    """Return a list for each column, where an estimate takes three: `NAME`, `NAME_low` and `NAME_high`."""
    table = {name: [getattr(window, name) for window in windows] for name in _WINDOW_FIELDS}
    table["alarms"] = [len(window.alarms) for window in windows]
    figures = list(map(_estimates, windows))
    for name in dict.fromkeys(name for found in figures for name in found):
        for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high")):
            table[name + suffix] = [getattr(found.get(name), part, None) for found in figures]
    return table


def _estimates(window: schemas.MonitorWindow) -> dict[str, Estimate]:
    """Return the window's metrics, and then the figures that rest on no label, under names that say so."""
    found = dict(window.metrics)
    if preview := window.preview:
        shown = {"preview_positive_rate": preview.positive_rate, "preview_score_shift": preview.score_shift}
        found |= {name: estimate for name, estimate in shown.items() if estimate}
        found |= {f"expected_if_calibrated_{name}": each for name, each in preview.expected_if_calibrated.items()}
    return found


def _figures(window: schemas.MonitorWindow, rule_number: int) -> str:
    """Write a rule's figure or, where it has one for each class or slice, the lowest and the highest."""
    checks = [check for check in window.checks if check.rule_number == rule_number]
    if len(checks) == 1:
        return estimate_text(checks[0].estimate, checks[0].limit) + _case(checks[0])
    if not (known := sorted((c for c in checks if c.estimate.value is not None), key=lambda c: c.estimate.value or 0)):
        return ""
    ends = (estimate_text(check.estimate, check.limit) + _case(check) for check in (known[0], known[-1]))
    return "lowest {}, highest {}".format(*ends)


def _title(monitor: Monitor) -> str:
    name = f' "{monitor.name}"' if monitor.name else ""
    return f"Monitor{name} {monitor.id}"


def _when(monitor: Monitor, start: datetime) -> str:
    return f"{start:%Y-%m-%d}" if monitor.window.endswith("d") else f"{start:%Y-%m-%d %H:%M}"


def _case(case: schemas.RuleCase) -> str:
    named = (("class", case.class_), ("slice", case.slice))
    place = " in ".join(f"{kind} {formatting.shown(name)}" for kind, name in named if name is not None)
    return place and f" for {place}"


def _counts(monitor: Monitor) -> str:
    counts = monitor.counts
    text = f"{plural(counts.predictions, 'prediction')}, {counts.labelled:,} of them labelled."
    if monitor.labelled_share is not None:
        text += f" In the last window that was judged, {formatting.percent(monitor.labelled_share)} had a label."
    if counts.late_predictions or counts.late_labels:
        late = f"{plural(counts.late_predictions, 'prediction')} and {plural(counts.late_labels, 'label')}"
        text += f" Too late to be judged: {late}."
    if counts.waiting_labels:
        text += f" Labels without a prediction: {counts.waiting_labels:,}."
    return text
