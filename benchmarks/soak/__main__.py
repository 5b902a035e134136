"""`make soak`: mixed runs under random kills, and under each other fault on its own.

Each run must end once, with the undisturbed numbers, and so must each window of a monitor.
"""

import argparse
import random
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from benchmarks.soak.deployment import Deployment, SetUp, Variant
from benchmarks.soak.faults import FAULTS
from benchmarks.soak.kills import kill_at_random
from benchmarks.soak.monitor import MonitorLoad
from benchmarks.soak.workload import Workload


def soak(
    name: str, disturb: Callable[[Deployment, Workload], str], set_up: SetUp, variant: Variant, workers: int
) -> bool:
    random.seed(0)
    try:
        with ExitStack() as stack:
            senders, feeder = (stack.enter_context(ThreadPoolExecutor(threads)) for threads in (4, 1))
            deployment = Deployment(stack, set_up, variant, workers=workers)
            for pool in senders, feeder:
                stack.callback(pool.shutdown, wait=False, cancel_futures=True)
            workload = Workload(deployment, senders, MonitorLoad(deployment.api, feeder))
            return workload.judge(f"{name}, {set_up} ({disturb(deployment, workload)})")
    except Exception:  # the other faults are still worth trying
        print(f"{name}, {set_up}: failed.\n{traceback.format_exc()}")
        return False


def main() -> int:
    names = ["kills", *FAULTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", nargs="+", choices=names, default=names)
    parser.add_argument("--runs", type=int, default=1000, help="under the kills")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--runs-per-fault", type=int, default=100, help="under each other fault")
    parser.add_argument("--only", choices=["embedded", "scaled-out"])
    options = parser.parse_args()
    set_ups = [options.only] if options.only else ["embedded", "scaled-out"]
    held = []
    if "kills" in options.faults:
        kill = partial(kill_at_random, runs=options.runs, kills=options.kills)
        held += [soak("kills", kill, set_up, "plain", workers=2) for set_up in set_ups]
    for name, fault in FAULTS.items():
        if name in options.faults and fault.set_up in set_ups:
            # One worker, since a second would do the work of one that had stalled.
            inject = partial(fault.inject, runs=options.runs_per_fault)
            held.append(soak(name, inject, fault.set_up, fault.variant, workers=1))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
