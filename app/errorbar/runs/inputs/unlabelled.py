"""Warns when the rows that were left out for want of a label differ from the others in the model's outputs."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from errorbar import formatting
from errorbar.errors import InvalidInput
from errorbar.formatting import percent, shown
from errorbar.notices import Notice
from errorbar.runs.inputs.outputs import Outputs, OutputSources
from errorbar.runs.inputs.rows import RowReader
from errorbar.stats.data.sample import ABSTAINED
from errorbar.stats.evaluation.missing_labels import clearest_imbalance
from errorbar.tables.columns import Column

NOT_AT_RANDOM = "labels_not_at_random"
_OTHER_ROLES: dict[str, object] = {"ignore_labels": [], "costs": None, "ids": None, "slices": {}, "prevalence": None}


def biased_labels(reader: RowReader, sources: OutputSources, labelled: Outputs) -> Iterator[Notice]:
    """Yield the warning, if there is cause. `reader` has read the `labelled` rows from these `sources`."""
    if not reader.lacks_label.any():
        return
    # All the rows are read once more, with the labels that are known repeated to fill the column.
    known = pl.Series(reader.label_names)
    labels = Column(known.gather(pl.int_range(len(reader.labels), eager=True) % len(known)), ("labels",))
    request = reader.job.request.model_copy(update={**_OTHER_ROLES, "missing": "drop"})
    try:
        every = Outputs.read(
            RowReader(reader.job.with_request(request), labels),
            replace(sources, score_type=labelled.sample.score_type if labelled.sample.is_scored else None),
        )
    except InvalidInput:
        return  # a row that is left out may have any outputs
    sample, has_label = every.sample, ~every.rows.take(reader.lacks_label)
    if has_label.all() or not (
        found := clearest_imbalance(has_label, sample.decisions, sample.leading_scores, sample.groups)
    ):
        return
    if found.decision is None:
        which = f"with a score above {formatting.significant(found.cut)}"
    else:
        which = (
            "with no prediction"
            if found.decision == ABSTAINED
            else f"predicted as {shown(sample.classes[found.decision])}"
        )
    inside, outside = percent(found.labelled_inside), percent(found.labelled_outside)
    seen = (
        f"The rows with labels are not a fair sample: {inside} of those {which} have one, and {outside} of the others."
    )
    yield Notice(NOT_AT_RANDOM, f"{seen} The figures hold for the labelled rows, and may be far from those of all.")
