"""Commands that judge stored runs."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from errorbar.cli.connection import connect
from errorbar.cli.flags import AsJson, PairBy, RunArgument, RunFlags, command, given, pairs, parse_json
from errorbar.errors import ErrorbarError

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
_RULE_FIELD = re.compile(r",\s*(?=each_class\s*(?:,|$)|(?:class|slice|min_rows)=)")
"""This matches the comma before a rule's next field, and no comma inside a name or a number."""

Confidence = Annotated[float | None, typer.Option(help="0.95 by default.")]
MaxUnshared = Annotated[
    float | None,
    typer.Option(help="With --pair-by shared_ids, the share of rows that may be left out; 0.01 by default."),
]


def _rule_flag(help: str) -> Any:
    panel = "Rules (repeatable; add @SLICE, then any of ,each_class ,class=C ,slice=NAME=VALUE ,min_rows=N)"
    return typer.Option(metavar="METRIC=NUMBER", help=help, rich_help_panel=panel)


def compare(
    runs: Annotated[list[str], typer.Argument(help="Two or more ids, or project@alias.")],
    flags: RunFlags,
    metric: Annotated[list[str] | None, typer.Option(help="Repeatable. The first ranks the runs.")] = None,
    pair_by: PairBy = None,
    max_unshared: MaxUnshared = None,
    confidence: Confidence = None,
) -> None:
    """Test whether runs really differ, and rank them."""
    from errorbar.cli.running import execute

    pairing = {"pair_by": pair_by, "max_unshared": max_unshared}
    execute("comparisons", {"runs": runs, "metrics": metric, "confidence": confidence, **pairing}, flags)


def gate(
    run: RunArgument,
    flags: RunFlags,
    baseline: Annotated[str | None, typer.Option(metavar="RUN", help="Such as fraud@champion.")] = None,
    at_least: Annotated[list[str] | None, _rule_flag("Such as recall=0.8.")] = None,
    at_most: Annotated[list[str] | None, _rule_flag("Such as log_loss=0.3.")] = None,
    better_by: Annotated[list[str] | None, _rule_flag("Than the baseline, such as roc_auc=0.")] = None,
    not_worse_by: Annotated[list[str] | None, _rule_flag("Than the baseline, such as recall=0.02.")] = None,
    max_gap: Annotated[list[str] | None, _rule_flag("Between slices, such as recall=0.05@sex.")] = None,
    rules_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A JSON array of rules, as the API takes them.")
    ] = None,
    confidence: Confidence = None,
    pair_by: PairBy = None,
    max_unshared: MaxUnshared = None,
    allow_unpaired: Annotated[
        bool, typer.Option("--allow-unpaired", help="Accept a baseline that was measured on other rows.")
    ] = False,
    budget: Annotated[
        str | None,
        typer.Option(metavar="NAME=GATES", help="Make the confidence hold for so many gates together: holdout-q1=30."),
    ] = None,
) -> None:
    """Decide whether a run may ship. Exits 0 for pass, 1 for fail, 3 for inconclusive and 2 for any error."""
    from errorbar.cli.running import execute

    rules = parse_json(rules_file.read_bytes(), str(rules_file)) if rules_file else []
    if not isinstance(rules, list):
        raise ErrorbarError(f'{rules_file} must hold an array, such as [{{"metric": "recall", "at_least": 0.8}}].')
    typed = {"at_least": at_least, "at_most": at_most, "better_by": better_by, "not_worse_by": not_worse_by}
    typed["max_gap"] = max_gap
    rules += [rule for condition, items in typed.items() for rule in _rules(condition, items)]
    if not rules:
        raise ErrorbarError("Give at least one rule, such as --at-least recall=0.8.")
    fields: dict[str, Any] = {
        "run": run,
        "baseline": baseline,
        "rules": rules,
        "confidence": confidence,
        "pair_by": pair_by,
    }
    fields |= {"max_unshared": max_unshared, "allow_unpaired": allow_unpaired, "budget": _budget(budget)}
    verdict = execute("gates", fields, flags).json["result"]["verdict"]
    raise typer.Exit(_EXIT_CODES[verdict])


def budgets(project: Annotated[str, typer.Argument(help="Such as fraud.")], as_json: AsJson = False) -> None:
    """List a project's budgets, with the gates that each has left."""
    from errorbar.cli import lists

    with connect() as client:
        if_empty = "This project has no budgets. `errorbar gate --budget NAME=GATES` starts one."
        lists.show(client.budgets(project), lists.of_budgets, if_empty, as_json=as_json)


def _budget(typed: str | None) -> dict[str, Any] | None:
    if typed is None:
        return None
    name, _, gates = (part.strip() for part in typed.rpartition("="))
    if not (name and gates.isdecimal()):
        raise ErrorbarError(f"--budget takes a name and a number of gates, such as holdout-q1=30, but got {typed!r}.")
    return {"name": name, "gates": int(gates)}


def _rules(condition: str, items: list[str] | None) -> list[dict[str, Any]]:
    flag, rules = f"--{condition.replace('_', '-')}", []
    for metric, value in pairs(items, flag):
        typed, (first, *others) = f"{flag} {metric}={value}", _RULE_FIELD.split(value)
        amount, _, each_slice = first.partition("@")
        try:
            rule = given({"metric": metric, condition: float(amount), "each_slice": each_slice or None})
        except ValueError:
            remedy = "Write one like 0.8, and then any @SLICE and fields such as ,each_class or ,min_rows=20."
            raise ErrorbarError(f"{typed}: {amount!r} is not a number. {remedy}") from None
        fields = dict(_rule_field(each, typed) for each in others)
        if len(fields) < len(others):
            raise ErrorbarError(f"{typed} gives a field twice. Repeat {flag} for a second rule.")
        rules.append(rule | fields)
    return rules


def _rule_field(text: str, typed: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in text.partition("="))
    if name == "each_class":
        return name, True
    if name == "slice":
        return name, dict(pairs([value], f"{typed}: slice"))
    if name == "min_rows" and not value.isdecimal():
        raise ErrorbarError(f"{typed}: min_rows takes a whole number, but got {value!r}.")
    return name, int(value) if name == "min_rows" else value


def register(app: typer.Typer) -> None:
    for function in (compare, gate, budgets):
        app.command(rich_help_panel="Deciding")(command(function))
