"""Files and folders in an S3-compatible store, which is moto's server on loopback.

Every process gets made-up credentials, a region and that endpoint, and may not ask for an instance's metadata.
"""

import io
import json
import os
import re
import subprocess
import sys

import boto3
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from tests.servers import EXAMPLES, environment, wait_until

pytestmark = pytest.mark.slow

TUMOURS = pl.read_csv(EXAMPLES / "wdbc.csv").select("label", "radius").with_row_index("id")
AUC = roc_auc_score(TUMOURS["label"] == "malignant", TUMOURS["radius"])
FLAGS = ["--scores", "radius", "--positive-label", "malignant", "--labels", "label", "--intervals", "none", "--json"]
SEALED = {
    "AWS_ACCESS_KEY_ID": "made-up-id",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
    "NETRC": os.devnull,
}


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("w") as log:
        for name in [name for name in os.environ if re.search(r"(?i)^(aws|fsspec)_|_proxy$", name)]:
            patch.delenv(name)
        for name, value in {**SEALED, "FSSPEC_CONFIG_DIR": str(folder)}.items():
            patch.setenv(name, value)
        line = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(line, stdout=log, stderr=log) as moto:
            try:
                endpoint = wait_until(lambda: re.search(r"(http://127\.0\.0\.1:\d+)\D", (folder / "log").read_text()))[
                    1
                ]
                patch.setenv("AWS_ENDPOINT_URL", endpoint)
                patch.setenv("FSSPEC_S3_ENDPOINT_URL", endpoint)
                yield _filled(boto3.client("s3", endpoint_url=endpoint))
            finally:
                moto.terminate()


def _filled(store):
    objects = {
        "all #1.csv": TUMOURS.write_csv().encode(),
        "scores/": b"",
        "scores/_SUCCESS": b"",
        "scores/.part-0.parquet.crc": b"crc",
        "scores/day=9/part-0.parquet": parquet(TUMOURS.drop("label")[:300]),
        "scores/day=10/part-0.parquet": parquet(TUMOURS.drop("label")[300:]),
        "scores-old/part-0.parquet": parquet(TUMOURS.drop("label")),
        "labels.parquet": parquet(TUMOURS.select("label")),
    }
    store.create_bucket(Bucket="models")
    for key, body in objects.items():
        store.put_object(Bucket="models", Key=key, Body=body)
    return store


def evaluate(server, *arguments, **variables):
    line = [sys.executable, "-m", "errorbar", "evaluate", *arguments, *FLAGS]
    return subprocess.run(line, env=environment(url=server.url) | variables, capture_output=True, text=True)


def result(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["result"]


def test_an_object_is_read_by_its_key_and_by_a_signed_url(s3, server):
    signed = s3.generate_presigned_url("get_object", {"Bucket": "models", "Key": "all #1.csv"})
    for source in ("s3://models/all #1.csv", signed):
        done = evaluate(server, source)
        assert result(done)["metrics"]["roc_auc"]["value"] == pytest.approx(AUC)
        assert "made-up" not in done.stdout + done.stderr + server.log


@pytest.mark.parametrize("folder", ["s3://models/scores", "s3://models/scores/"])
def test_a_folder_is_read_in_order_with_its_partitions(s3, server, folder):
    found = result(evaluate(server, folder, "--labels-file", "s3://models/labels.parquet", "--slice", "day"))
    assert found["metrics"]["roc_auc"]["value"] == pytest.approx(AUC)
    assert {day: report["n"] for day, report in found["slices"]["day"].items()} == {"9": 300, "10": 269}


@pytest.mark.parametrize(
    ("source", "variables", "cause"),
    [
        ("s3://models/absent.csv", {}, "nothing at that address"),
        ("s3://absent/data.csv", {}, "nothing at that address"),
        ("s3://models/labels.parquet", {"FSSPEC_S3_ANON": "true"}, "Forbidden"),
    ],
)
def test_what_cannot_be_read_is_told_in_one_line(s3, server, source, variables, cause):
    done = evaluate(server, source, **variables)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert message.startswith(f"errorbar: Cannot read {source}: ")
    assert cause in message
