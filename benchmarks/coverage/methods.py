"""The default intervals beside the usual ones, on the same test sets. Prints a table of docs/coverage.md."""

from benchmarks.coverage import worlds
from benchmarks.coverage.cells import TRIALS, Cell, measure
from benchmarks.coverage.worlds import World
from errorbar.stats.intervals.options import Intervals

METHODS = ("auto", "analytic", "delong_logit", "bootstrap", "bca")
NAMES = ["f1", "roc_auc", "average_precision", "log_loss", "ece"]
CELL = Cell(World(worlds.NEARLY_PERFECT, (0.9, 0.1)), 200)


def main(trials: int | None = None) -> None:
    print(f"| Method | {' | '.join(f'`{name}`' for name in NAMES)} |\n|---{'|--:' * len(NAMES)}|")
    for method in METHODS:
        outcomes = measure(CELL, trials or TRIALS, Intervals(method, replicates=1000), NAMES)
        print(f"| `{method}` | {' | '.join(f'{one.coverage:.1%} ({one.width:.3f})' for one in outcomes)} |")
