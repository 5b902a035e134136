import numpy as np
import pandas as pd
import polars as pl
import pytest

N = 2100
TABLE = pl.DataFrame(
    {
        "label": np.arange(N) % 2,
        "p": (np.arange(N) + 0.5) / N,
        "land": np.arange(N) % 3,
        "account": [None if row == 1 else 2**60 + row for row in range(N)],
    }
)


@pytest.fixture(scope="module")
def run(client):
    return client.evaluate("label", scores="p", slices={"land": "land"}, dataset=TABLE)


def test_the_frame_has_the_rows_of_all_pages_and_their_exact_cells(client, run):
    frame = client.rows(run, columns=["label", "account"])
    assert isinstance(frame, pd.DataFrame)
    own = ["row", "label", "prediction", "wrong", "loss", "score", "slice_land"]
    assert list(frame) == [*own, "column_label", "account"]
    assert frame["row"].tolist() == list(range(N))
    assert frame["account"][2:].tolist() == TABLE["account"][2:].to_list()
    assert frame.attrs == {"loss": "log_loss", "total": N}


def test_filters_take_python_values_and_a_limit_ends_the_paging(client, run):
    frame = client.rows(run, label=np.int64(0), slice={"land": 1}, wrong=True, sort="-loss", limit=3, library="polars")
    assert frame["row"].to_list() == [row for row in range(N)[::-1] if row % 6 == 4][:3]
    assert len(client.rows(run, limit=1001)) == 1001
    nothing = client.rows(run, against=run, change="broke", columns="p")
    assert (len(nothing), list(nothing)) == (0, ["row", "label", "prediction", "wrong", "loss", "p"])


def test_features_that_were_sent_as_arrays_go_by_their_names(client, route):
    run = client.resample({"learner": "lda"}, TABLE["label"][:40], features={"x": TABLE["p"][:40]})
    frame = client.rows(run, columns="x")
    assert frame["x"].tolist() == TABLE["p"].gather(frame["row"].tolist()).to_list() != []
