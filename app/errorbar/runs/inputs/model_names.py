"""Turns a model's own names for the classes into those of the labels."""

import re
from collections.abc import Mapping, Sequence

from errorbar.errors import InvalidInput
from errorbar.formatting import listed, shown
from errorbar.notices import Notice
from errorbar.runs.inputs.roles import RoleReader
from errorbar.tables.classes import Classes, declared_names
from errorbar.tables.columns import names_of

_NUMBERED = re.compile(r"LABEL_(0|[1-9][0-9]{0,5})")
"""A Hugging Face model without `id2label` names its classes so, by their index."""


class ModelNames:
    def __init__(self, reader: RoleReader, class_map: Mapping[str, object], labels: Sequence[str]) -> None:
        """Take the request's `class_map`, and the names that the labels use."""
        self._reader, self._labels = reader, labels
        self._own = Classes(declared_names(list(class_map), ("class_map",)))
        self._meant = names_of(list(class_map.values()))
        if None in self._meant:
            raise InvalidInput("A class in `class_map` has an empty name. Give each class a name.", ("class_map",))

    def translate(self, names: Sequence[str]) -> list[str]:
        """Return the class that each of the model's names stands for."""
        if not len(self._own):
            return self._by_index(names) or list(names)
        places = map(self._own.find, names)
        return [
            name if place is None else self._meant[place] or name for name, place in zip(names, places, strict=True)
        ]

    def _by_index(self, names: Sequence[str]) -> list[str] | None:
        """Read `LABEL_0` as the first of `classes` or, if the labels count from 0, as 0."""
        declared = self._reader.declared
        known = self._labels if declared is None else declared.names
        if not names or not all(map(_NUMBERED.fullmatch, names)) or any(map(_NUMBERED.fullmatch, known)):
            return None
        places = [int(name.removeprefix("LABEL_")) for name in names]
        if declared is not None and max(places) < len(declared):
            meant = [declared.names[place] for place in places]
        elif declared is None and "0" in known and all(name.isdecimal() for name in known):
            meant = list(map(str, places))
        else:
            return None
        message = f"The model's {shown(names[0])} was read as the class {shown(meant[0])}, and so on by their numbers: "
        self._reader.notices.append(
            Notice("classes_matched_by_index", f"{message}{listed(meant)}. If that is wrong, set `class_map`.")
        )
        return meant
