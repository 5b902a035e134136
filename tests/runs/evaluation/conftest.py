import pytest


@pytest.fixture(scope="session")
def evaluate(api):
    """The result of an evaluation, with the codes of its warnings under `warnings` and its run's id under `id`."""

    def evaluate(**request):
        run = api.run("evaluations", request)
        return run["result"] | {"id": run["id"], "warnings": {w["code"]: w["message"] for w in run["warnings"]}}

    return evaluate


@pytest.fixture(scope="session")
def curve(api):
    return lambda result, name, **axes: (
        api.get(f"/v1/runs/{result['id']}/curves/{name}", params=axes).raise_for_status().json()
    )
