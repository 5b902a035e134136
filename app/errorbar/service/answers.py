"""The body of an answer, which the API process holds in memory only if it is small."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir
from typing import IO

from pydantic import BaseModel

from errorbar.limits import IN_MEMORY_BYTES

Document = BaseModel | str | bytes | Iterator[bytes]
"""A model is written as JSON, and text as UTF-8. What comes in pieces is never held whole."""
Answer = bytes | IO[bytes]
"""An answer is its bytes or, if it is large, an open file without a name, which its reader closes."""


@contextmanager
def spool_path() -> Iterator[Path]:
    """Name a temporary file, and remove that name afterwards."""
    path = Path(gettempdir()) / f"errorbar-{secrets.token_hex(16)}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def spool(document: Document, path: Path) -> bytes | Path:
    """Return the document's bytes if they are few. Otherwise write them to a new file at `path`, and return that."""
    text = document.model_dump_json(by_alias=True) if isinstance(document, BaseModel) else document
    content = text.encode() if isinstance(text, str) else text
    pieces, held, size = iter([content] if isinstance(content, bytes) else content), [], 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) > IN_MEMORY_BYTES:
            break
    else:
        return b"".join(held)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.writelines(held)
        file.writelines(pieces)
    return path


def answer_of(spooled: bytes | Path) -> Answer:
    return spooled.open("rb") if isinstance(spooled, Path) else spooled
