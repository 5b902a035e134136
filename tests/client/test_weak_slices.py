import polars as pl

from tests.runs.weak_slices.test_weak_slices import FEATURES, PLAIN, SAID, WEAK


def test_features_come_from_a_frame_or_from_the_runs_own_slices(client, route):
    frame = pl.DataFrame(FEATURES)
    bare, sliced = client.evaluate(**PLAIN), client.evaluate(**PLAIN, slices=frame)
    for search in client.weak_slices(bare, features=frame), client.weak_slices(sliced):
        assert [(each.text, each.n) for each in search.result.slices] == [(SAID, WEAK.sum())]
