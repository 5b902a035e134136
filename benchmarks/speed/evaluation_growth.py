"""How an evaluation's time and memory grow with its rows. Each size gets a fresh server, started after the upload."""

from functools import partial

from benchmarks.classifiers import binary
from errorbar.limits import MB
from tests.servers import Server


def measure(bench):
    _, memory = _tenfold(bench, "Binary evaluation", 1_000_000, "auto")
    work = "Peak memory of any one process, binary evaluation of 10,000,000 rows"
    bench.within(work, memory, "limit", 2000, at_most=1, unit="MB")
    _tenfold(bench, "Bootstrap of all metrics", 100_000, "bootstrap")


def _tenfold(bench, work, rows, method):
    """Returns the larger size's seconds and megabytes."""
    small, large = _cost(bench, rows, method), _cost(bench, 10 * rows, method)
    work, base = f"{work}, {10 * rows:,} rows", f"{rows:,} rows"
    bench.within(f"{work}: time", large[0], base, small[0], at_most=13)
    bench.within(f"{work}: memory", large[1], base, small[1], at_most=11, unit="MB")
    return large


def _cost(bench, rows, method):
    labels, scores = binary(rows)
    with bench.start_server() as uploader:
        dataset = bench.upload({"label": labels, "score": scores}, uploader.api)
    request = {"dataset": dataset, "labels": "label", "scores": "score", "intervals": {"method": method}}
    with Server(uploader.folder, **uploader.settings) as server:
        evaluate = partial(server.api.run, "evaluations", request)
        # Watching the memory takes processor time, so the clock runs apart from it.
        with bench.peak_memory(server) as peak:
            evaluate()
            evaluate()
        seconds, run = bench.seconds(evaluate, repeats=2, warm=False)
    assert run["result"]["n"] == rows
    assert run["result"]["metrics"]["roc_auc"]["low"] is not None
    return seconds, peak() / MB
