"""Prints the tables of docs/gates.md and docs/thresholds.md, and exits with 1 if an error rate is above its limit."""

import argparse
import sys

from scipy.stats import binom

from benchmarks.gates import designs, rules, thresholds

SIZES = (30, 100, 1_000)
MOST_WRONG = 0.065
LEAST_POWER = 0.8


def table(head, rows):
    for cells in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(cells), "|")
    print(flush=True)


def gates(trials):
    cells = [
        cell
        for kind in rules.METRICS_OF
        for n in SIZES
        for rate in rules.RATES
        for cell in rules.simulate(kind, n, rate, trials)
    ]
    subjects = {f"{metric} ({kind})": (kind, metric) for kind, names in rules.METRICS_OF.items() for metric in names}
    of = {name: [cell for cell in cells if (cell.kind, cell.metric) == key] for name, key in subjects.items()}

    def worst(found, rule):
        shares = (max(cell.on_boundary for cell in found if (cell.rule, cell.n) == (rule, n)) for n in SIZES)
        return " / ".join(f"{100 * share:.1f}" for share in shares)

    def weakest(found, rate):
        share = min(cell.inside for cell in found if (cell.rate, cell.n) == (rate, SIZES[-1]))
        return f"{100 * share:.0f}" if share >= LEAST_POWER else f"**{100 * share:.1f}**"

    print(f"Passes on the boundary, in percent: the highest over the rates, at {SIZES} rows\n")
    table(["Metric", *rules.RULES], [[name, *(worst(of[name], rule) for rule in rules.RULES)] for name in of])
    print(f"Passes three standard errors inside, in percent: the lowest over the rules, at {SIZES[-1]:,} rows\n")
    rows = [[name, *(weakest(of[name], rate) for rate in rules.RATES)] for name in of]
    ceilings = [
        [f"Best possible floor on {n:,} rows", *(f"{100 * best_power(n, rate):.1f}" for rate in rules.RATES)]
        for n in (1_000, 300)
    ]
    table(["Metric", *(f"Rate {rate}" for rate in rules.RATES)], rows + ceilings)
    return max(cell.on_boundary for cell in cells)


def best_power(n, rate):
    """Of the most powerful 5% test of a floor on a proportion (Neyman and Pearson), which tosses a coin at its edge."""
    true = 1 - rate
    limit = true + 3 * (true * rate / n) ** 0.5
    edge = binom.ppf(rules.ALPHA, n, limit)
    coin = (rules.ALPHA - binom.cdf(edge - 1, n, limit)) / binom.pmf(edge, n, limit)
    return binom.cdf(edge - 1, n, true) + coin * binom.pmf(edge, n, true)


def weights_and_groups(trials):
    """Reported without a limit, since the bounds are approximate here."""
    print(f"Passes of a floor on accuracy that lies on the truth, {designs.ACCURACY}, in percent\n")
    table(["Rows", "Passes"], [[str(each), f"{100 * designs.simulate(each, trials):.1f}"] for each in designs.DESIGNS])


def confident_thresholds(trials):
    rows, worst = [], 0.0
    for task in thresholds.TASKS:
        shares = [thresholds.simulate(task, n, trials) for n in SIZES]
        tuned = thresholds.simulate(task, SIZES[-1], trials, confidence=None)
        worst = max(worst, *(each.missed for each in shares))
        cells = [f"{100 * each.missed:.1f} ({100 * each.found:.0f})" for each in shares]
        rows.append([str(task), f"{task.auc:g}", *cells, f"{100 * tuned.missed:.0f}"])
    print("Thresholds that miss a bound, and in brackets those found, in percent of all trials\n")
    table(["Bounds", "AUC", *(f"{n:,} rows" for n in SIZES), "Without `confidence`"], rows)
    return worst


if __name__ == "__main__":
    studies = {"gates": gates, "designs": weights_and_groups, "thresholds": confident_thresholds}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gates", description=__doc__)
    parser.add_argument("--only", choices=studies)
    parser.add_argument("--trials", type=int, default=2_000)
    options = parser.parse_args()
    worst = {name: study(options.trials) for name, study in studies.items() if options.only in (None, name)}
    limited = {name: share for name, share in worst.items() if share is not None}
    for name, share in limited.items():
        print(f"The highest error rate of {name} is {share:.2%}, against a limit of {MOST_WRONG:.1%}.")
    sys.exit(int(any(share > MOST_WRONG for share in limited.values())))
