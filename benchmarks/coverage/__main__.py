"""Runs the coverage studies."""

import argparse
import importlib

STUDIES = ("metrics", "curves", "multilabel", "resampling")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"any of {', '.join(STUDIES)}; all by default")
    parser.add_argument("--trials", type=int, help="in each cell; a study run with this option writes no files")
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - set(STUDIES):
        parser.error(f"there is no study {', '.join(sorted(unknown))}")
    for study in arguments.studies or STUDIES:
        importlib.import_module(f"benchmarks.coverage.{study}").main(arguments.trials)
