from functools import cache

import pytest


@pytest.fixture(scope="session")
def table(api):
    """The part of a request that names the labels and features of a CSV file."""

    @cache
    def request(path):
        has_folds = "fold" in path.read_text().partition("\n")[0].split(",")
        return {"dataset": api.upload(path), "labels": "label", "exclude": ["fold"] if has_folds else []}

    return request
