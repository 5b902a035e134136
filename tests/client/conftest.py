import pytest

from errorbar.client import Client


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, api_key="") as connected:
        yield connected
