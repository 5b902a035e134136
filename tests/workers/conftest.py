import pytest

from tests.workers.jobs import SEVERAL_TASKS


@pytest.fixture(scope="session")
def undisturbed(api):
    run = api.run("evaluations", SEVERAL_TASKS)
    assert run["progress"]["total"] > 3
    return run["result"]
