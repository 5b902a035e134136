"""`python -m benchmarks.speed [MODULE ...]` prints a Markdown table, and exits 1 if a target is missed."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import speed
from benchmarks.harness import Bench
from tests.servers import Server


def main() -> int:
    names = sys.argv[1:] or [found.name for found in pkgutil.iter_modules(speed.__path__) if found.name[0] != "_"]
    print("| Work | errorbar | Beside | Ratio | Target |\n|---|---|---|---|---|")
    rows = []
    for name in names:
        with TemporaryDirectory() as folder, Server(folder, workers=os.cpu_count()) as server:
            bench = Bench(Path(folder), server)
            importlib.import_module(f"{speed.__name__}.{name}").measure(bench)
            rows += bench.rows
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
