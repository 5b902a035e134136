import pytest

from errorbar.client import Client, bodies


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, api_key="") as connected:
        yield connected


@pytest.fixture(params=["inline", "uploaded"])
def route(request, monkeypatch):
    """Every array takes one way to the server or the other."""
    monkeypatch.setattr(bodies, "INLINE_CELLS", 0 if request.param == "uploaded" else 10**9)
    return "dataset" if request.param == "uploaded" else "inline"
