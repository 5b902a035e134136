"""Bytes to text."""

import codecs

import chardet

from errorbar.errors import InvalidInput
from errorbar.explanations import explain, offer
from errorbar.formatting import shown
from errorbar.tables.files.layout import FILE

_ERAS = chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text as the UTF-8 that Polars parses, and the encoding that it came in."""
    # All of the file is examined, since its first accent may come after a million plain rows.
    encoding = encoding or chardet.detect(data, encoding_era=_ERAS, max_bytes=len(data), compat_names=False)["encoding"]
    if encoding is None:
        message = (
            "The file is not text, nor a format that is known. Upload CSV or other delimited text, ARFF, xlsx, JSON, "
            "JSON Lines, Parquet, npy or npz, plain or gzipped."
        )
        raise InvalidInput(explain(message, offer("If it is text, set `encoding`.")), FILE)
    try:
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8), encoding
    except UnicodeError as error:
        remedy = offer("Set `encoding` to the one that it was saved in.")
        raise InvalidInput(explain(f"The file is not valid {encoding}: {error}.", remedy), ("encoding",)) from error
    except (LookupError, ValueError) as error:
        message = f"{shown(encoding)} is not a known encoding. Name one such as utf-8, utf-16 or cp1252."
        raise InvalidInput(message, ("encoding",)) from error
