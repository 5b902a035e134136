"""The rows of one slice of a finished run, as a query names it: `slice=NAME=VALUE`."""

from collections.abc import Mapping

from errorbar.errors import InvalidQuery
from errorbar.formatting import listed, shown
from errorbar.runs.finished.run_sample import RunSample
from errorbar.stats.arrays import Bools
from errorbar.tables.classes import Classes

_LOC = ("slice",)


def find_slice(slices: Mapping[str, tuple[str, ...]], text: str) -> tuple[str, int]:
    """Return the name of the slice that `NAME=VALUE` means, and the value's place among that slice's values.

    A name and a value may each hold `=`, so the text is cut wherever a slice's name ends. A value may be spelled in
    any of the ways that a class may.
    """
    if not slices:
        raise InvalidQuery("This run has no slices. Leave `slice` out, or make a run with `slices`.", _LOC)
    readings = {name: text[len(name) + 1 :] for name in slices if text.startswith(f"{name}=")}
    if not readings:
        message = f"{shown(text)} names no slice of this run. Write NAME=VALUE, with one of {listed(list(slices))}."
        raise InvalidQuery(message, _LOC)
    codes = {name: _code(slices[name], value) for name, value in readings.items()}
    found = [(name, code) for name, code in codes.items() if code is not None]
    if not found:
        name = max(readings, key=len)
        message = f"The slice {shown(name)} has no value {shown(readings[name])}. Use one of {listed(slices[name])}."
        raise InvalidQuery(message, _LOC)
    if len(found) > 1:
        message = f"{shown(text)} fits each of the slices {listed([name for name, _ in found])}."
        raise InvalidQuery(f"{message} Make the run again, with no `=` in their names.", _LOC)
    return found[0]


def slice_entries(found: RunSample, text: str) -> Bools:
    """Mark the entries of the run's sample that lie in the slice `NAME=VALUE`."""
    name, code = find_slice({name: values.names for name, values in found.slices.items()}, text)
    inside: Bools = found.slices[name].codes == code
    return inside


def _code(values: tuple[str, ...], value: str) -> int | None:
    return values.index(value) if value in values else Classes(values).find(value)
