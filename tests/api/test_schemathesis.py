"""Generated requests, valid and not, get no 500 and no answer outside the OpenAPI file.

`FUZZ_EXAMPLES=100 make test ARGS=tests/api/test_schemathesis.py` is the long version.
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.servers import EXAMPLES, ROOT
from tests.workers.jobs import SMALL

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_generated_requests_stay_within_the_contract(start_server, tmp_path):
    # Its own server, since the fuzzer deletes what it finds. No origin is allowed, so no generated URL is called.
    server = start_server(run_timeout_seconds=20, log_level="debug")
    server.api.upload(EXAMPLES / "iris.csv")
    server.api.run("evaluations", SMALL)
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        Path(ROOT, "openapi", "openapi.json"),
        "--url",
        server.url,
    ]
    command += ["--checks", CHECKS, "--seed", "1", "--max-examples", os.environ.get("FUZZ_EXAMPLES", "2")]
    command += ["--phases", "examples,coverage,fuzzing" if "FUZZ_EXAMPLES" in os.environ else "fuzzing"]
    command += ["--generation-database", "none", "--suppress-health-check", "all", "--no-shrink", "--no-color"]
    command += ["--request-timeout", "60"]
    fuzzed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert fuzzed.returncode == 0, (fuzzed.stdout + fuzzed.stderr)[-8000:]
    assert len({event["route"] for event in server.events("request")}) > 20
    assert server.events("unexpected error") == []
