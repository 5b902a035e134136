"""Every metric's default interval in every cell. Prints the tables of docs/coverage.md; writes its plot and data."""

import sys
from collections.abc import Iterable
from pathlib import Path

import altair as alt
import polars as pl

from benchmarks.coverage.cells import TRIALS, Outcome, cells, measure
from errorbar.stats.intervals.options import Intervals

DOCS = Path(__file__).parents[2] / "docs"
FLOOR, CEILING = 0.92, 0.98

coverage, flagged = pl.col("coverage"), pl.col("flagged")
JUDGED = (pl.col("rarest") >= 20) & (pl.col("intervals") > 0)
"""Where coverage has a floor."""
CAPPED = JUDGED & pl.col("interior") & (pl.col("events") >= 10)
"""Where it has a ceiling too."""
TOO_LOW = JUDGED & (coverage < FLOOR - 2 * (FLOOR * (1 - FLOOR) / pl.col("intervals")).sqrt())
TOO_HIGH = CAPPED & (coverage > CEILING)


def main(trials: int | None = None) -> None:
    outcomes, planned = [], cells()
    for done, cell in enumerate(planned):
        print(f"cell {done + 1} of {len(planned)}", end="\r", file=sys.stderr)
        outcomes += measure(cell, trials or TRIALS, Intervals())
    table = tabulate(outcomes)
    if trials is None:
        table.write_csv(DOCS / "coverage.csv")
        plot(table).save(DOCS / "coverage.svg")
    summarise(table)


def tabulate(outcomes: Iterable[Outcome]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "held_out": one.cell.held_out,
            "model": one.cell.world.model.name,
            "design": one.cell.world.design,
            "classes": len(one.cell.world.shares),
            "rows": one.cell.rows,
            "rarest": one.cell.rarest,
            "metric": one.metric,
            "truth": round(one.truth, 4),
            "interior": bool(one.is_interior),
            "events": round(one.events, 1),
            "intervals": one.intervals,
            "coverage": round(one.coverage, 4),
            "width": round(one.width, 4),
            "undefined": round(one.undefined, 3),
            "flagged": round(one.flagged, 3),
        }
        for one in outcomes
    ).fill_nan(None)


def summarise(table: pl.DataFrame) -> None:
    figures = {
        "Pairs": JUDGED.sum(),
        "Mean": _percent(coverage.filter(JUDGED).mean()),
        "Lowest": _percent(coverage.filter(JUDGED).min()),
        "Under the floor": TOO_LOW.sum(),
        "With a ceiling": CAPPED.sum(),
        "Highest of those": _percent(coverage.filter(CAPPED).max()),
        "Over it": TOO_HIGH.sum(),
    }
    design = pl.when(pl.col("classes") > 2, design="plain").then(pl.lit("multiclass")).otherwise("design")
    data = pl.when("held_out").then(pl.lit("held out")).otherwise(pl.lit("tuning"))
    _show(table.group_by(Distributions=data, Design=design, maintain_order=True).agg(**figures))

    widths = {
        f"Width, {rows:,} rows": pl.col("width")
        .filter(model="good", design="plain", classes=2, rows=rows, rarest=rows / 10)
        .first()
        .round(3)
        for rows in (200, 2000)
    }
    by_metric = {name: figures[name] for name in ("Mean", "Lowest", "Highest of those")}
    _show(table.group_by(Metric="metric", maintain_order=True).agg(**by_metric, **widths))

    sizes = pl.col("rarest").cut([19.5, 20.5, 99.5], labels=["under 20", "20", "21 to 99", "100 or more"])
    _show(
        table.sort("rarest")
        .group_by(sizes.alias("Rows of the rarest class"), maintain_order=True)
        .agg(
            _percent(coverage.mean()).alias("Mean coverage"),
            _percent(flagged.mean()).alias("Flagged, mean"),
            _percent(flagged.max()).alias("Flagged, most"),
        )
    )
    where = ("held_out", "model", "design", "classes", "rows", "rarest", "metric", "intervals", "coverage", "flagged")
    _show(table.filter(TOO_LOW | TOO_HIGH).sort("coverage").select(where))


def plot(table: pl.DataFrame) -> alt.LayerChart:
    spans = (
        table.filter(JUDGED & (pl.col("intervals") >= TRIALS / 2))
        .group_by("metric", "held_out", maintain_order=True)
        .agg(low=coverage.min(), middle=coverage.median(), high=coverage.filter(CAPPED).max())
        .with_columns(
            high=pl.max_horizontal("high", "middle"),
            data=pl.when("held_out").then(pl.lit("held out")).otherwise(pl.lit("tuning")),
        )
    )
    scale = alt.Scale(domain=[0.86, 1], clamp=True)
    title = "Coverage of the 95% interval: lowest cell, median, and highest cell with a ceiling"
    marks = alt.Chart(alt.Data(values=spans.to_dicts())).encode(
        y=alt.Y("metric:N", sort=None, title=None),
        yOffset="data:N",
        color=alt.Color("data:N", title="Distributions", legend=alt.Legend(orient="top")),
    )
    lines = marks.mark_rule().encode(x=alt.X("low:Q", scale=scale, axis=alt.Axis(format="%"), title=title), x2="high:Q")
    guides = alt.Chart(alt.Data(values=[{"at": at} for at in (FLOOR, 0.95, CEILING)]))
    guides = guides.mark_rule(color="gray", strokeDash=[4, 4]).encode(x="at:Q")
    return (lines + marks.mark_circle(opacity=1).encode(x="middle:Q") + guides).properties(width=520, height=640)


def _percent(share: pl.Expr) -> pl.Expr:
    return pl.format("{}%", (100 * share).round(1))


def _show(table: pl.DataFrame) -> None:
    print(f"| {' | '.join(table.columns)} |\n{'|---' * table.width}|")
    for row in table.iter_rows():
        print(f"| {' | '.join('' if value is None else str(value) for value in row)} |")
    print()
