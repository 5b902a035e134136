"""Commands that judge stored runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from errorbar.cli.flags import PairBy, RunArgument, RunFlags, command, given, pairs, parse_json
from errorbar.errors import ErrorbarError

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}

Confidence = Annotated[float | None, typer.Option(help="0.95 by default.")]


def _rule_flag(help: str) -> Any:
    panel = "Rules (repeatable; METRIC=NUMBER@SLICE holds for each value of a slice)"
    return typer.Option(metavar="METRIC=NUMBER", help=help, rich_help_panel=panel)


def compare(
    runs: Annotated[list[str], typer.Argument(help="Two or more ids, or project@alias.")],
    flags: RunFlags,
    metric: Annotated[list[str] | None, typer.Option(help="Repeatable. The first ranks the runs.")] = None,
    pair_by: PairBy = None,
    confidence: Confidence = None,
) -> None:
    """Test whether runs really differ, and rank them."""
    from errorbar.cli.running import execute

    execute("comparisons", {"runs": runs, "metrics": metric, "pair_by": pair_by, "confidence": confidence}, flags)


def gate(
    run: RunArgument,
    flags: RunFlags,
    baseline: Annotated[str | None, typer.Option(metavar="RUN", help="Such as fraud@champion.")] = None,
    at_least: Annotated[list[str] | None, _rule_flag("Such as recall=0.8.")] = None,
    at_most: Annotated[list[str] | None, _rule_flag("Such as log_loss=0.3.")] = None,
    better_by: Annotated[list[str] | None, _rule_flag("Than the baseline, such as roc_auc=0.")] = None,
    not_worse_by: Annotated[list[str] | None, _rule_flag("Than the baseline, such as recall=0.02.")] = None,
    rules_file: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A JSON array of rules, as the API takes them.")
    ] = None,
    confidence: Confidence = None,
    pair_by: PairBy = None,
    allow_unpaired: Annotated[
        bool, typer.Option("--allow-unpaired", help="Accept a baseline that was measured on other rows.")
    ] = False,
) -> None:
    """Decide whether a run may ship. Exits 0 for pass, 1 for fail, 3 for inconclusive and 2 for any error."""
    from errorbar.cli.running import execute

    rules = parse_json(rules_file.read_bytes(), str(rules_file)) if rules_file else []
    if not isinstance(rules, list):
        raise ErrorbarError(f'{rules_file} must hold an array, such as [{{"metric": "recall", "at_least": 0.8}}].')
    typed = {"at_least": at_least, "at_most": at_most, "better_by": better_by, "not_worse_by": not_worse_by}
    rules += [rule for condition, items in typed.items() for rule in _rules(condition, items)]
    if not rules:
        raise ErrorbarError("Give at least one rule, such as --at-least recall=0.8.")
    fields = {"run": run, "baseline": baseline, "rules": rules, "confidence": confidence, "pair_by": pair_by}
    verdict = execute("gates", fields | {"allow_unpaired": allow_unpaired}, flags).json["result"]["verdict"]
    raise typer.Exit(_EXIT_CODES[verdict])


def _rules(condition: str, items: list[str] | None) -> list[dict[str, Any]]:
    flag, rules = f"--{condition.replace('_', '-')}", []
    for metric, value in pairs(items, flag):
        amount, _, each_slice = value.partition("@")
        try:
            rules.append(given({"metric": metric, condition: float(amount), "each_slice": each_slice or None}))
        except ValueError:
            raise ErrorbarError(f"{flag} {metric}={value}: {amount!r} is not a number. Write one like 0.8.") from None
    return rules


def register(app: typer.Typer) -> None:
    for function in (compare, gate):
        app.command(rich_help_panel="Deciding")(command(function))
