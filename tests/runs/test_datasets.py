import io
import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from errorbar.runs.catalogue import kind_named
from errorbar.runs.context import Context, TooHeavy
from errorbar.runs.resources.datasets import create_dataset, create_joined
from errorbar.schemas.datasets import UploadOptions
from errorbar.service.offloading import HEAVY_BYTES
from errorbar.settings import Settings
from errorbar.store.database import Database
from errorbar.store.migrate import migrate


@pytest.fixture(scope="module")
def child(tmp_path_factory):
    with closing(Database(f"sqlite:///{tmp_path_factory.mktemp('store')}/errorbar.db")) as database:
        migrate(database)
        yield Context(Settings(), database, kind_named)


def thread(child):
    return replace(child, heavy_bytes=HEAVY_BYTES)


def upload(context, folder, content):
    (path := folder / "upload").write_bytes(content)
    return create_dataset(context, path, UploadOptions())


def test_only_a_large_join_leaves_the_api_process(child, tmp_path):
    small, large = (upload(child, tmp_path, b"y\n" + b"1\n" * rows) for rows in (100, 200_000))
    assert create_joined(thread(child), json.dumps({"left": small, "right": small, "on": None}).encode())
    with pytest.raises(TooHeavy):
        create_joined(thread(child), json.dumps({"left": large, "right": large, "on": None}).encode())


def compressed(array):
    file = io.BytesIO()
    np.savez_compressed(file, array)
    return file.getvalue()


SMALL_FILES_OF_MANY_CELLS = {
    "arff": "@relation r\n" + "".join(f"@attribute a{n} real\n" for n in range(100)) + "@data\n" + "{}\n" * 5000,
    "array": json.dumps([{f"k{row}": 1} for row in range(1000)]),
    "object": json.dumps({f"k{row}": {f"r{row}": 1} for row in range(1000)}),
    "npz": compressed(np.zeros(10**6)),
}


@pytest.mark.parametrize("content", SMALL_FILES_OF_MANY_CELLS.values(), ids=SMALL_FILES_OF_MANY_CELLS)
def test_a_small_file_of_many_cells_leaves_the_api_process(child, tmp_path, content):
    with pytest.raises(TooHeavy):
        upload(thread(child), tmp_path, content.encode() if isinstance(content, str) else content)
