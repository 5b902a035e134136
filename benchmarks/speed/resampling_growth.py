"""How a resampling's time and memory grow with its rows, for a learner whose fit is linear in them."""

from functools import partial

from benchmarks.speed.resampling import table, upload
from errorbar.limits import MB
from tests.servers import Server

ROWS = 20_000
METHODS = {"10-fold cross-validation": {"type": "kfold"}, "Leave-one-out": {"type": "leave_one_out"}}


def measure(bench):
    small, large = _costs(bench, ROWS), _costs(bench, 10 * ROWS)
    base = f"{ROWS:,} rows"
    for name in METHODS:
        work = f"{name} of LDA, {10 * ROWS:,} rows"
        bench.within(f"{work}: time", large[name][0], base, small[name][0], at_most=13)
        bench.within(f"{work}: memory", large[name][1], base, small[name][1], at_most=11, unit="MB")


def _costs(bench, rows):
    """Each method's seconds, and the megabytes at the peak so far, on a server started after the upload."""
    with bench.start_server() as uploader:
        request = {"dataset": upload(bench, *table(rows), uploader.api), "labels": "label", "model": {"learner": "lda"}}
    costs = {}
    with Server(uploader.folder, **uploader.settings) as server:
        for name, method in METHODS.items():
            resample = partial(server.api.run, "resamplings", request | {"method": method})
            with bench.peak_memory(server) as peak:
                resample()
            seconds, run = bench.seconds(resample, repeats=2, warm=False)
            assert run["result"]["n"] == rows
            costs[name] = seconds, peak() / MB
    return costs
