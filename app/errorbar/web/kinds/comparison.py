"""A comparison: which model is ahead, and whether the data can tell."""

import json
from collections.abc import Iterator, Mapping, Sequence

from errorbar import formatting
from errorbar.errors import Conflict, NotFound
from errorbar.metric_titles import metric_in_sentence, metric_title
from errorbar.runs.finished.curves import curve_json
from errorbar.runs.job import Job
from errorbar.schemas.comparison import ComparedPair, ComparisonRequest, ComparisonResult, MetricDifference, RankedModel
from errorbar.schemas.curves import CurveName
from errorbar.stats.metrics.registry import METRICS
from errorbar.store.ids import is_id
from errorbar.web import text
from errorbar.web.charts.forest import Forest, Row
from errorbar.web.charts.plot import Plot, Series, diagonal
from errorbar.web.charts.ranks import CriticalDifference
from errorbar.web.charts.vega import COLOURS
from errorbar.web.document import Block, Body, Cell, Chart, Message, Number, Section, Table
from errorbar.web.parts.changes import changes_tables
from errorbar.web.parts.curves import PR_AXES, ROC_AXES, pr_series
from errorbar.web.parts.metrics import figure, range_of
from errorbar.web.parts.titles import titles_of

MOST_PAIRS, MOST_METRICS = 15, 4
_LONGEST_NAME = 70
"""Two names of this length fit beside the bar of their difference."""
Names = Mapping[str, str]


def describe(job: Job[ComparisonRequest]) -> Body:
    result = job.result(ComparisonResult)
    names = _names(job, result)
    every_metric = list(dict.fromkeys([result.ranked_by, *result.pairs[0].metrics]))
    metrics = every_metric[:MOST_METRICS]
    ranks = {model.id: model.rank for model in result.ranking}
    # The best against each of the others first, then the runner-up.
    pairs = sorted(result.pairs, key=lambda pair: sorted((ranks[pair.a], ranks[pair.b])))[:MOST_PAIRS]
    changes = changes_tables(job, result, pairs, names)
    pairs = [pair if ranks[pair.a] <= ranks[pair.b] else _turned(pair) for pair in pairs]
    about = text.sentences(
        f"Bars are {formatting.level(result.confidence)} intervals for each pair alone. The verdict also allows for "
        "the number of tests, so a bar that only just misses zero may not decide it.",
        text.left_out(len(pairs), len(result.pairs), "pairs nearest the top"),
        text.left_out(len(metrics), len(every_metric), "first metrics"),
    )
    differences: list[Block] = [_differences(number, metric, pairs, names) for number, metric in enumerate(metrics, 1)]
    runs = {} if job.request.runs is None or result.design == "datasets" else names
    title = metric_in_sentence(result.ranked_by)
    sections = [
        Section(
            "Differences",
            [
                *differences,
                _tests(metrics, pairs, names, 1 - result.confidence),
                *_equivalence(metrics[0], pairs, names),
                *changes,
            ],
            about,
        ),
        Section(
            "Ranking",
            [*_ranking_charts(result, metrics, names), _ranking(result, metrics, names), *_omnibus(result)],
        ),
    ]
    return Body(
        _verdict(result, names),
        result.explanation,
        figures=[
            figure(f"{names[model.id]}: {title}", model.metrics[result.ranked_by])
            for model in result.ranking[:4]
            if result.ranked_by in model.metrics
        ],
        sections=[
            *(sections[::-1] if result.design == "datasets" else sections),
            Section("Curves", list(_overlays(job, runs))),
        ],
        related=[(name, run_id) for run_id, name in runs.items()],
    )


def _names(job: Job[ComparisonRequest], result: ComparisonResult) -> Names:
    """Give each model a distinct name to show, since runs may share a name or have only their id."""
    given = [model.name for model in result.ranking]
    titles = titles_of(job.context.database, filter(is_id, given))

    def name(model: RankedModel) -> str:
        if is_id(model.name):
            return titles[model.name]
        return text.with_short_ids(model.name if given.count(model.name) == 1 else f"{model.name} ({model.id})")

    labels = text.shorten_all([name(model) for model in result.ranking], _LONGEST_NAME)
    return {model.id: label for model, label in zip(result.ranking, labels, strict=True)}


def _verdict(result: ComparisonResult, names: Names) -> str:
    verdict = result.verdict
    for model in result.ranking:
        if is_id(model.name):
            verdict = verdict.replace(model.name, names[model.id])
    return verdict


def _turned(pair: ComparedPair) -> ComparedPair:
    """Turn a pair into b minus a, so that the page gives a lead the sign that the verdict gives it."""
    turned = pair.model_copy(update={"a": pair.b, "b": pair.a}, deep=True)
    for found in turned.metrics.values():
        it = found.difference
        it.value, it.low, it.high = (None if part is None else -part for part in (it.value, it.high, it.low))
        if chances := found.bayesian:
            chances.p_a_better, chances.p_b_better = chances.p_b_better, chances.p_a_better
    return turned


def _pair_name(pair: ComparedPair, names: Names) -> str:
    return f"{names[pair.a]} \N{MINUS SIGN} {names[pair.b]}"


def _differences(number: int, metric: str, pairs: Sequence[ComparedPair], names: Names) -> Chart:
    rows = [Row(_pair_name(pair, names), pair.metrics[metric].difference) for pair in pairs]
    direction = METRICS[metric].direction if metric in METRICS else None
    side = "" if direction is None else "Right" if direction == "higher" else "Left"
    note = side and f"{side} of the line, the first of the two is better."
    title = f"Difference in {metric_in_sentence(metric)}"
    return Chart(f"differences-{number}", title, Forest(rows, line=("No difference", 0)), note, "wide", tabled=True)


def _tests(metrics: Sequence[str], pairs: Sequence[ComparedPair], names: Names, alpha: float) -> Table:
    def conclusion(found: MetricDifference) -> Cell:
        if found.test is None:
            return Message(found.difference.reason or "No valid test")
        if found.no_winner_reason:
            return Message(f"Cannot tell. {found.no_winner_reason}")
        return "Cannot tell" if found.better is None else names[found.better]

    rows: list[Sequence[Cell]] = [
        (
            _pair_name(pair, names),
            metric_title(metric),
            (found := pair.metrics[metric]).difference,
            Number(formatting.p_value(found.p_adjusted, alpha=alpha)),
            conclusion(found),
            found.test or "",
        )
        for metric in metrics
        for pair in pairs
    ]
    return Table("Tests", ("Pair", "Metric", "Difference", "Adjusted p", "Better", "Test"), rows)


def _equivalence(metric: str, pairs: Sequence[ComparedPair], names: Names) -> Iterator[Table]:
    found = [(pair, chances) for pair in pairs if (chances := pair.metrics[metric].bayesian) is not None]
    rows: list[Sequence[Cell]] = [
        (
            _pair_name(pair, names),
            *(Number(formatting.p_value(p)) for p in (each.p_a_better, each.p_rope, each.p_b_better)),
        )
        for pair, each in found
    ]
    if found:
        columns = ("Pair", "First is better", f"Within {formatting.in_full(found[0][1].rope)}", "Second is better")
        yield Table(f"Probability of a difference that matters, in {metric_in_sentence(metric)}", columns, rows)


def _ranking_charts(result: ComparisonResult, metrics: Sequence[str], names: Names) -> Iterator[Chart]:
    for number, metric in enumerate(metrics, 1):
        omnibus = result.omnibus.get(metric)
        if omnibus is not None and omnibus.average_ranks and omnibus.critical_difference is not None:
            ranks = {names[model]: rank for model, rank in omnibus.average_ranks.items()}
            note = (
                "Rank 1 is best. Nemenyi's test cannot tell apart models that a thick bar joins. The verdict tests "
                "each pair on its own scores, and so may tell more or fewer of them apart."
            )
            diagram = CriticalDifference(ranks, omnibus.critical_difference)
            yield Chart(
                f"critical-difference-{number}", f"Ranks by {metric_in_sentence(metric)}", diagram, note, "wide"
            )
    if result.design != "datasets":
        rows = [Row(names[model.id], model.metrics[result.ranked_by]) for model in result.ranking]
        note = "Models whose bars overlap may still differ: the paired differences decide." * result.paired
        forest = Forest(rows, within=range_of(result.ranked_by))
        yield Chart("ranking", f"{metric_title(result.ranked_by)} of each model", forest, note, "wide", tabled=True)


def _ranking(result: ComparisonResult, metrics: Sequence[str], names: Names) -> Table:
    ranked, sized = result.design == "datasets", any(model.complexity is not None for model in result.ranking)
    rows: list[Sequence[Cell]] = []
    for model in result.ranking:
        standing = "Not shown to be worse" if model.indistinguishable_from_best else "Worse than the best"
        standing = "Best" if model.id == result.best else standing
        rows.append(
            (
                names[model.id],
                *(model.metrics.get(metric, "") for metric in metrics),
                *[Number(formatting.number(model.average_rank, 2))] * ranked,
                *[Number("" if model.complexity is None else formatting.count(model.complexity))] * sized,
                standing + "; the simplest of those" * (model.id == result.simplest),
            )
        )
    columns = (
        "Model",
        *map(metric_title, metrics),
        *["Average rank"] * ranked,
        *["Complexity"] * sized,
        "Standing",
    )
    return Table("Best first", columns, rows)


def _omnibus(result: ComparisonResult) -> Iterator[Table]:
    rows = [
        (
            metric_title(metric),
            test.test,
            Number(formatting.number(test.statistic)),
            Number(formatting.p_value(test.p_value)),
        )
        for metric, omnibus in result.omnibus.items()
        for test in omnibus.tests
    ]
    if rows:
        yield Table("Whether the models differ at all", ("Metric", "Test", "Statistic", "p"), rows, folded=True)


def _overlays(job: Job[ComparisonRequest], runs: Names) -> Iterator[Chart]:
    roc, pr = [diagonal("")], []
    for look, (run_id, name) in enumerate(list(runs.items())[: len(COLOURS)]):
        try:
            run = Job.load(job.context, run_id)
            (fpr, tpr), (recall, precision) = _curve(run, "roc", "fpr", "tpr"), _curve(run, "pr", "recall", "precision")
        except (NotFound, Conflict):  # it was deleted, or has no such curve
            continue
        roc.append(Series(name, fpr, tpr, look=look))
        pr.append(pr_series(name, recall, precision, look))
    if pr:
        note = f"Drawn: {len(pr)} of {len(runs)} runs, the best of those that are still stored and have scores."
        note *= len(pr) < len(runs)
        yield Chart("roc", "ROC curves", Plot(*ROC_AXES, roc), note)
        yield Chart("pr", "Precision and recall", Plot(*PR_AXES, pr), note)


def _curve(job: Job[ComparisonRequest], name: CurveName, *columns: str) -> list[list[float]]:
    curve = json.loads(curve_json(job, name))
    return [curve[column] for column in columns]
