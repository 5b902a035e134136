"""A fitted tree: its picture and its rules."""

from collections.abc import Iterator, Sequence

from errorbar import formatting
from errorbar.runs.job import Job
from errorbar.schemas.trees import TreeRequest, TreeResult
from errorbar.web import text
from errorbar.web.charts.bars import Bars
from errorbar.web.charts.plot import Plot, Series
from errorbar.web.charts.tree import TreeDrawing, top_of
from errorbar.web.charts.vega import Axis
from errorbar.web.document import LONGEST_CELL, MOST_ROWS, Body, Cell, Chart, Figure, Number, Section, Table
from errorbar.web.parts.learner import about_learner

MOST_FEATURES, _MOST_STEPS = 12, 500


def describe(job: Job[TreeRequest]) -> Body:
    result, model = job.result(TreeResult), job.request.model
    # The nodes count with the weights of both rows and classes, and `training_errors` with those of the rows alone.
    by_row, by_class = job.request.weights is not None, (model.params | result.chosen).get("class_weight") is not None
    is_weighted = by_row or by_class
    return Body(
        _verdict(result, by_row, by_class),
        text.sentences(
            "That flatters it: a resampling of the same learner shows how it does on new rows.",
            about_learner(model),
        ),
        figures=[
            Figure("Leaves", f"{result.leaf_count:,}"),
            Figure("Depth", f"{result.depth:,}"),
            Figure(_errors_title(by_row), formatting.count(result.training_errors)),
            *(
                []
                if result.training_cost is None
                else [Figure("Training cost", formatting.count(result.training_cost))]
            ),
        ],
        sections=[
            Section("Tree", [_drawing(result, is_weighted)], f"It is stored as the model `{result.model}`."),
            Section("Rules", [_rules(result, is_weighted)]),
            Section("What the splits achieve", list(_achievements(result, is_weighted))),
        ],
    )


def _verdict(result: TreeResult, by_row: bool, by_class: bool) -> str:
    root, leaves = result.nodes[0], formatting.plural(result.leaf_count, "leaf", "leaves")
    first = "" if root.feature is None else f" splits first on {text.quoted(root.feature)},"
    start, rows = f"The tree{first} has {leaves} and gets", formatting.plural(result.n, "training row")
    if not result.training_errors:
        return f"{start} none of its {rows} wrong."
    if by_row and by_class:  # the result does not have the rows' own total weight
        return f"{start} a weight of {formatting.count(result.training_errors)} wrong among its {rows}."
    share = formatting.percent(result.training_errors / (sum(root.counts) if by_row else result.n))
    return f"{start} {share} of its {rows} wrong{', by weight' * by_row}."


def _errors_title(is_weighted: bool) -> str:
    return "Weight of training errors" if is_weighted else "Training errors"


def _drawing(result: TreeResult, is_weighted: bool) -> Chart:
    opened = top_of(result.nodes)
    cut = text.left_out(1 + sum(map(len, opened.values())), result.node_count, "nodes with the most rows near the root")
    note = text.sentences(
        "Each box has a condition, its class, and how many of its training rows are of that class. Leaves are shaded.",
        text.about_weights(is_weighted),
        cut and f"A dashed box has more below it. {cut}",
    )
    return Chart("tree", "From the root to the leaves", TreeDrawing(result.nodes, result.classes, opened), note, "wide")


def _rules(result: TreeResult, is_weighted: bool) -> Table:
    rows: list[Sequence[Cell]] = [
        (
            " and ".join(rule.conditions) or "Always",
            rule.prediction,
            Number(formatting.count(rule.support)),
            Number(formatting.count(rule.errors)),
        )
        for rule in sorted(result.rules, key=lambda rule: -rule.support)[:MOST_ROWS]
    ]
    is_cut = any(len(str(row[0])) > LONGEST_CELL for row in rows)
    note = text.sentences(
        text.left_out(len(rows), len(result.rules), "largest rules"),
        f"A rule of over {LONGEST_CELL:,} characters lacks its middle here, and has it in the run's JSON." * is_cut,
    )
    return Table("", ("If", "Then", *(("Weight", "Weight wrong") if is_weighted else ("Rows", "Wrong"))), rows, note)


def _achievements(result: TreeResult, is_weighted: bool) -> Iterator[Chart]:
    used = sorted((item for item in result.importances.items() if item[1] > 0), key=lambda item: -item[1])
    if shown := dict(used[:MOST_FEATURES]):
        note = text.left_out(len(shown), len(used), "most important features")
        yield Chart("importances", "Share of the impurity removed", Bars(shown), note)
    if result.pruning_path and len(result.pruning_path) > 1:
        path = [*result.pruning_path[: -1 : 1 + len(result.pruning_path) // _MOST_STEPS], result.pruning_path[-1]]
        leaves, errors = [step.leaf_count for step in path], [step.training_errors for step in path]
        line = Series("", leaves, errors, style="joined_points" if len(path) < 30 else "line")
        across = Axis("Leaves", ticks=leaves if max(leaves) <= 8 else None)
        up = Axis(_errors_title(is_weighted), (0, 1.08 * max(errors) or 1))
        yield Chart("pruning", "Pruning path", Plot(across, up, [line]))
