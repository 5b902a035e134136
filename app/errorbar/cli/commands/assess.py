"""Commands that make a run of a file."""

from typing import Annotated

import typer

from errorbar.cli.flags import (
    File,
    Ids,
    Intervals,
    LearningFlags,
    Level,
    ReadingFlags,
    RowFlags,
    RunFlags,
    Slices,
    command,
    given,
)
from errorbar.errors import ErrorbarError


def evaluate(
    file: File,
    rows: RowFlags,
    reading: ReadingFlags,
    flags: RunFlags,
    scores: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Higher means positive. For more classes, repeat it as CLASS=COLUMN."),
    ] = None,
    predictions: Annotated[str | None, typer.Option(metavar="COLUMN", help="The predicted classes.")] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="ID|FILE", help="A stored model, or an ONNX or skops file, to get predictions from."),
    ] = None,
    feature: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="For --model. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Not for --model. Repeatable.")] = None,
    threshold: Annotated[float | None, typer.Option(help="A score at or above it is positive.")] = None,
    score_type: Annotated[str | None, typer.Option(help="probability, logit or raw.")] = None,
    ids: Ids = None,
    slices: Slices = None,
    intervals: Intervals = None,
    level: Level = None,
) -> None:
    """Measure predictions or scores against the true labels."""
    from errorbar.cli.running import execute

    fields = rows.fields() | _reporting(ids, slices, intervals, level)
    fields |= {"predictions": predictions, "threshold": threshold, "score_type": score_type}
    fields |= {"model": model, "features": feature, "exclude": exclude}
    if scores and len(scores) > 1:
        # A column such as `cat` stands for its own class. A class such as `<=50K` may hold an equals sign.
        split = [item.rpartition("=") for item in scores]
        fields["scores"] = {name or column: column for name, _, column in split}
    elif scores:
        fields["scores"] = scores[0]
    execute("evaluations", fields, flags, (file, reading))


def resample(
    file: File,
    rows: RowFlags,
    learning: LearningFlags,
    reading: ReadingFlags,
    flags: RunFlags,
    learner: Annotated[str | None, typer.Option(help="Such as lda, logistic_regression or cart.")] = None,
    model: Annotated[str | None, typer.Option(metavar="ID|FILE", help="A skops estimator to refit.")] = None,
    method: Annotated[
        str | None, typer.Option(help="Such as kfold, holdout, leave_one_out or bootstrap. Chosen from the data.")
    ] = None,
    folds: Annotated[int | None, typer.Option(help="Implies kfold unless --method is given.")] = None,
    repeats: Annotated[int | None, typer.Option(help="Likewise.")] = None,
    ids: Ids = None,
    slices: Slices = None,
    intervals: Intervals = None,
    level: Level = None,
) -> None:
    """Estimate how well a learner generalises, by training and testing it on splits of the file."""
    from errorbar.cli.running import execute

    if (learner is None) == (model is None) or (model and learning.param):
        raise ErrorbarError("Give either --learner, such as lda, with any --param, or a skops --model.")
    fields = rows.fields() | learning.fields(learner) | _reporting(ids, slices, intervals, level)
    if design := given({"type": method, "folds": folds, "repeats": repeats}):
        fields["method"] = {"type": "kfold"} | design
    execute("resamplings", fields | given({"model": model}), flags, (file, reading))


def tree(
    file: File,
    rows: RowFlags,
    learning: LearningFlags,
    reading: ReadingFlags,
    flags: RunFlags,
    learner: Annotated[str, typer.Option(help="cart, id3 or c45.")] = "cart",
) -> None:
    """Grow a decision tree on the file and print its rules."""
    from errorbar.cli.running import execute

    execute("trees", rows.fields() | learning.fields(learner), flags, (file, reading))


def _reporting(ids: str | None, slices: list[str] | None, method: str | None, level: float | None) -> dict[str, object]:
    return {
        "ids": ids,
        "slices": {column: column for column in slices} if slices else None,
        "intervals": given({"method": method, "level": level}) or None,
    }


def register(app: typer.Typer) -> None:
    for function in (evaluate, resample, tree):
        app.command(rich_help_panel="Measuring")(command(function))
