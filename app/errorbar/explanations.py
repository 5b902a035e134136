"""The text of an error or a warning, with its remedies and its rows as data, and how each front end words it.

The text is written for the API. It names a request's field as `field`, and a field with its value as "field": "value"
or as `field` to value. The pages and the command line each have `Terms`, which put a control or a flag in those places.

This module imports only the standard library, since the client uses it too.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from typing import Any

_SETTING = r'(?<=[a-z] )"(?P<key>\w+)": "?(?P<value>\w+)"?|`(?P<field>[\w.]+)`(?: to (?P<word>\w+))?'
_ONE_OF_A_ROLE = r"`(?P<role>\w+)\.[^`]+`(?= \(column )"
"""One of several columns in a field is called as in `scores.cat` (column "p_cat")."""
_SETTING_OR_QUOTATION = re.compile(rf'{_ONE_OF_A_ROLE}|{_SETTING}|"[^"]*"|“[^“”]*”')
"""What stands in double quotes is a user's own text, such as the name of a class, and is never reworded."""


@dataclass(frozen=True)
class Remedy:
    """One way to mend a fault, which a front end offers only if it can set the field."""

    text: str
    field: str | None
    """The request's field to set. It is `None` where the remedy is to call another route of the API."""
    value: str | int | None = None
    """The value to give the field, if there is just one."""


@dataclass(frozen=True)
class RowList:
    """The first few of the rows that a message is about."""

    numbers: tuple[int, ...]
    """The rows' places in the data, from 0."""
    column: str | None = None
    """The column in which they were found or, while two tables are being joined, the side."""
    has_more: bool = False
    cells: tuple[str | None, ...] = ()
    """What each row holds there, as a message quotes it. Only errors have these, since any reader sees a warning."""

    def items(self, numbers: Sequence[int]) -> list[str]:
        """Return each row under the number that the reader knows it by, with its cell."""
        return [f"{number} ({cell})" if cell else str(number) for number, cell in zip_longest(numbers, self.cells)]

    def written(self, numbers: Sequence[int]) -> str:
        return ", ".join(self.items(numbers)) + ", ..." * self.has_more

    def __str__(self) -> str:
        return f"{self.written(self.numbers)}, counting from 0"


class Explanation(str):
    """A message that knows which of its sentences are remedies, and which rows it lists.

    It passes wherever text does. Join messages with `explain`, since an f-string keeps only their text.
    """

    remedies: tuple[Remedy, ...] = ()
    rows: RowList | None = None

    def __str__(self) -> str:
        return self

    def reworded(self, text: str) -> "Explanation":
        """Return another text with this one's data."""
        other = Explanation(text)
        other.remedies, other.rows = self.remedies, self.rows
        return other

    @property
    def data(self) -> dict[str, Any]:
        """Return the fields that stand beside the text on the wire, without those that are empty."""
        rows = self.rows and {name: value for name, value in asdict(self.rows).items() if name != "cells"}
        fields = {"remedies": [asdict(each) for each in self.remedies], "rows": rows}
        return {name: value for name, value in fields.items() if value}

    @classmethod
    def read(cls, text: str, data: Mapping[str, Any]) -> "Explanation":
        """Put together a text and the `data` that came with it."""
        found = cls(text)
        found.remedies = tuple(Remedy(r["text"], r.get("field"), r.get("value")) for r in data.get("remedies") or ())
        if rows := data.get("rows"):
            found.rows = RowList(tuple(rows["numbers"]), rows["column"], rows["has_more"])
        return found


def explain(*parts: str, rows: RowList | None = None) -> Explanation:
    """Join messages with spaces, and keep their data. `rows` are those that one of the parts lists."""
    whole = Explanation(" ".join(filter(None, parts)))
    known = [part for part in parts if isinstance(part, Explanation)]
    whole.remedies = tuple(dict.fromkeys(each for part in known for each in part.remedies))
    whole.rows = rows or next((part.rows for part in known if part.rows), None)
    return whole


def offer(sentence: str, value: str | int | None = None) -> Explanation:
    """Mark a sentence as a remedy that sets the first field it names. The message must read well without it."""
    named = re.search(_SETTING, sentence)
    if named and value is None:
        value = named["value"]
    marked = Explanation(sentence)
    marked.remedies = (Remedy(sentence, named and (named["key"] or named["field"]), value),)
    return marked


@dataclass(frozen=True)
class Terms:
    """The words of one front end. As it stands, it renames some fields and leaves all else as the API says it."""

    names: Mapping[str, str] = field(default_factory=dict)
    """What the front end calls each field that it has."""
    settings: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Its words, to follow "set", for a field with a value that it calls something else."""

    def offers(self, offered: Remedy) -> bool:
        return True

    def rows(self, rows: RowList) -> str:
        return str(rows)

    def say(self, message: str) -> str:
        """Return the message in these terms, without its data."""
        given = explain(message)
        text: str = given
        for each in given.remedies:
            if not self.offers(each):
                text = text.replace(f" {each.text}", "")
        if given.rows is not None:
            text = text.replace(str(given.rows), self.rows(given.rows))
        return Explanation(_SETTING_OR_QUOTATION.sub(self._renamed, text))

    def _renamed(self, found: re.Match[str]) -> str:
        name, value = found["key"] or found["role"] or found["field"], found["value"] or found["word"]
        if (name, value) in self.settings:
            return self.settings[name, value]
        if name not in self.names:
            return found[0]
        return self.names[name] + (f" to {value}" if value else "")
