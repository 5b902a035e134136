"""How the time and memory of trees and their diagnostics grow with the rows."""

from functools import partial

from benchmarks.speed.resampling import table, upload
from benchmarks.speed.trees import DEPTH_8
from errorbar.limits import MB
from tests.servers import Server

ROWS = 30_000
HOLDOUT = {"model": DEPTH_8, "method": {"type": "holdout"}}
RUNS = {
    "CART of depth 8": ("trees", {"model": DEPTH_8}),
    "Feature gains": ("feature-gains", {}),
    "Complexity curve": ("complexity-curves", HOLDOUT | {"parameter": "max_depth", "values": list(range(1, 9))}),
    "Learning curve": ("learning-curves", HOLDOUT),
    "Bayes error from data": ("bayes-errors", {}),
}


def measure(bench):
    (small, least), (large, most) = _costs(bench, ROWS), _costs(bench, 10 * ROWS)
    rows, base = f"{10 * ROWS:,} rows", f"{ROWS:,} rows"
    for name in RUNS:
        bench.within(f"{name}, {rows}: time", large[name], base, small[name], at_most=13)
    bench.within(f"Trees and diagnostics, {rows}: memory", most, base, least, at_most=11, unit="MB")


def _costs(bench, rows):
    """The seconds of each run, and the megabytes at the peak of all, on a server started after the upload."""
    with bench.start_server() as uploader:
        data = {"dataset": upload(bench, *table(rows), uploader.api), "labels": "label"}
    with Server(uploader.folder, **uploader.settings) as server:
        runs = {name: partial(server.api.run, path, data | fields) for name, (path, fields) in RUNS.items()}
        with bench.peak_memory(server) as peak:
            assert all(run()["result"]["n"] == rows for run in runs.values())
        return {name: bench.seconds(run, repeats=1, warm=False)[0] for name, run in runs.items()}, peak() / MB
