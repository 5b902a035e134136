"""Column names, spelled so that the name a person sees is the name that matches."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from errorbar.errors import InvalidInput
from errorbar.explanations import explain, offer
from errorbar.formatting import listed

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))


def column_name(cell: str) -> str:
    """Return a header cell without its padding, and with a wrapped or unbreakable space as a plain one."""
    return " ".join(unicodedata.normalize("NFC", cell).translate(_INVISIBLE).split())


def as_spoken(name: str) -> str:
    """Return what is left of a name without its letter case, its way of joining words, and a comment's `# `."""
    return re.sub(r"(?<=\w)[_-](?=\w)", " ", column_name(name).casefold().removeprefix("# "))


def column_names(header: Sequence[str]) -> list[str]:
    """Return a name for each column; an empty header cell gives `column_1`, `column_2` and so on, by position."""
    names = [column_name(cell) or f"column_{position}" for position, cell in enumerate(header, start=1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        cause = f"More than one column is named {listed(repeated)}, so they cannot be told apart. Rename them."
        raise InvalidInput(explain(cause, offer("If that row is not the header, set `header_row`.")), ("file",))
    return names
