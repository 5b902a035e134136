"""A monitor's rules, set against one window or against the baseline."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from errorbar.errors import InvalidInput
from errorbar.formatting import first_few
from errorbar.monitors.definition import Case, Definition
from errorbar.monitors.standing import StoredCheck
from errorbar.notices import Notice
from errorbar.runs.finished.finished_run import FinishedRun
from errorbar.runs.finished.rule_checks import Check, CheckedRule, RuleChecker
from errorbar.runs.kinds.gate.wording import place
from errorbar.schemas.gate import GateRule
from errorbar.stats.decisions.gates import Hypothesis
from errorbar.stats.inference.bounds import Bounds
from errorbar.stats.metrics.registry import find_metric, measured_metrics
from errorbar.stats.monitoring.detector import log_e_values

_AS_A_FLOOR = {"better_by": None, "not_worse_by": None, "at_least": 0.0}


def checks_of(run: FinishedRun, rules: Mapping[int, GateRule]) -> dict[Case, Check]:
    """Return the run's own figure for each of these rules, in every class and slice that the run has."""
    measured, checked = measured_metrics(run.predictions.sample), {}
    for number, rule in rules.items():
        if rule.is_by_class or find_metric(rule.metric).name in measured:
            with suppress(InvalidInput):  # a window need not have the slice that a rule is about
                checked[number] = CheckedRule.of(
                    rule.model_copy(update=_AS_A_FLOOR if rule.needs_baseline else {}), run
                )
    RuleChecker(run, 0).check(list(checked.values()))
    return {
        (number, case.class_name if each.rule.each_class else None, case.slice_value): check
        for number, each in checked.items()
        for case, check in each.checks.items()
    }


def hypothesis_of(rule: GateRule) -> Hypothesis:
    """Return the rule as a gate would test it, which for one against the baseline is about the difference."""
    return Hypothesis.of(*rule.condition, higher_is_better=find_metric(rule.metric).higher_is_better)


@dataclass(frozen=True)
class WindowChecks:
    """The checks that one window's rows allow, with the evidence in each."""

    checks: list[StoredCheck] = field(default_factory=list)
    log_e_values: list[list[float]] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    @classmethod
    def of(cls, definition: Definition, run: FinishedRun) -> Self:
        record, found, unwatched = definition.record, cls(), set[str]()
        details = record.baseline_details
        limits = {(each.rule_number, each.class_, each.slice): each.limit for each in details.limits} if details else {}
        for case, check in checks_of(run, dict(enumerate(record.rules))).items():
            number, class_name, value = case
            rule, estimate = record.rules[number], check.bounds.estimate((1 - record.confidence) / 2)
            hypothesis = hypothesis_of(rule)
            limit = limits.get(case) if rule.needs_baseline else hypothesis.limit
            if limit is None:
                unwatched.add(place(class_name, value))
            elif isinstance(check.bounds, Bounds) and estimate.low is not None:
                fields = {"rule_number": number, "class": class_name, "slice": value, "estimate": estimate}
                behind = {"limit": limit, "rows_behind": check.rows_behind, "counts": check.counts}
                found.checks.append(StoredCheck.model_validate(fields | behind))
                evidence = log_e_values(replace(hypothesis, limit=limit), check.bounds, check.counts)
                found.log_e_values.append(evidence.tolist())
        if unwatched:
            message = f"No rule against the baseline watches {first_few(sorted(unwatched), 5)}, where the baseline has"
            found.warnings.append(Notice("not_in_baseline", f"{message} too few rows or none."))
        return found
