"""The last release's own tests of its client and its commands, run with its code against today's server.

The release is read from the repository's history, so this is skipped in a shallow clone or an archive.
"""

import io
import subprocess
import sys
import tarfile

import pytest

from tests.servers import ROOT, environment

RELEASE = "80b12ce01d66a7be5a03f7d9bdb618be14667472"

CONFTEST = """
from pathlib import Path
from types import SimpleNamespace

import pytest

import errorbar
from tests.servers import Api

assert Path(errorbar.__file__).is_relative_to(Path(__file__).parents[1])


@pytest.fixture(scope="session")
def server():
    return SimpleNamespace(url={url!r})


@pytest.fixture(scope="session")
def api(server):
    with Api(server.url) as api:
        yield api
"""


def test_the_released_client_and_commands_pass_their_own_tests(start_server, tmp_path):
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip(f"the history does not reach back to the release, {RELEASE[:7]}")
    release = tmp_path / "release"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release, filter="data")
    (release / "tests" / "conftest.py").write_text(CONFTEST.format(url=start_server().url))
    tests = ["tests/client/test_calls.py", "tests/cli/test_commands.py", "-k", "not without_a_url"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet", f"--basetemp={tmp_path / 'temporary'}", *tests],
        cwd=release,
        env=environment() | {"PYTHONPATH": str(release / "app")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
