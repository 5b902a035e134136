"""What the tests of both generators need: the installed programs, the requests to send and the manual's code."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from errorbar.api.app import describe_app
from tests.servers import ROOT, with_run
from tests.services import NotInstalled

KEY = "a-key-for-the-tests-of-generated-clients"
SPEC = describe_app().openapi()
OPERATIONS = {
    operation["operationId"]: {**operation, "path": path, "method": method}
    for path, operations in SPEC["paths"].items()
    for method, operation in operations.items()
}


def environment_of(language, versions, interpreter=None):
    """The folder into which `install` put a language's generator, at the versions that the named file pins."""
    folder = ROOT / ".venv-generators" / language
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_bytes() != Path(__file__).with_name(versions).read_bytes():
        raise NotInstalled(f"The {language} generator is absent or out of date (bash tests/generators/install)")
    if interpreter and not shutil.which(interpreter):
        raise NotInstalled(f"{interpreter} is not installed")
    return folder


def execute(command, folder, **variables):
    """The finished process, with both its streams in `stdout`. It has the key, and no proxy."""
    inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return subprocess.run(
        command,
        cwd=folder,
        env={**inherited, "ERRORBAR_API_KEY": KEY, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
        check=False,
    )


def output_of(command, folder, **variables):
    """What a command prints. It must succeed."""
    finished = execute(command, folder, **variables)
    assert finished.returncode == 0, finished.stdout[-8000:]
    return finished.stdout


def json_body(operation_id):
    return OPERATIONS[operation_id].get("requestBody", {}).get("content", {}).get("application/json", {})


def examples(evaluation):
    """Each example that needs nothing stored but the given evaluation, as its operation's id, title and body."""
    return [
        (operation_id, title, with_run(example["value"], evaluation))
        for operation_id, operation in OPERATIONS.items()
        if "{" not in operation["path"] and operation_id not in ("join_datasets", "store_endpoint")
        for title, example in json_body(operation_id).get("examples", {}).items()
    ]


def manual_code(language, url):
    """The manual's example in a language, aimed at the server."""
    (code,) = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "generated-clients.md").read_text(), re.DOTALL)
    return code.replace("http://localhost:8000", url)
