import csv
import io

import polars as pl
import pytest

from tests.heavy_requests import parquet

TEXTS = ["=SUM(A1)", "\x1b[2J[bold]red[/bold]", "one;@two\r\n-three", "long " * 100 + "end"]


@pytest.fixture(scope="module")
def run(api):
    table = pl.DataFrame({"y": [-1, 1, 1, -1], "s": [-2.5e-7, -3.0, 1.0, 2.0], "+text": TEXTS})
    body = {"dataset": api.upload(parquet(table)), "labels": "y", "scores": "s", "positive_label": 1}
    return api.run("evaluations", body | {"score_type": "raw", "threshold": 0})["id"]


def test_the_table_shows_cells_as_text_and_cuts_long_ones(cli, run):
    shown = cli("rows", run, "--wrong", "--sort", "-loss", "--column", "+text")
    assert [line.split()[0] for line in shown.out.splitlines()[2:4]] == ["1", "3"]
    assert "\\x1b[2J[bold]red[/bold]" in shown.out
    assert "\x1b" not in shown.out
    assert "end" not in shown.out
    assert "2 rows. The loss is margin." in shown.err
    assert "end" in cli("rows", run, "--row", 3, "--column", "+text").out
    assert "The first 1 of 4 rows" in cli("rows", run, "--limit", 1).err


def test_csv_is_safe_in_a_spreadsheet_and_json_is_exact(cli, run):
    rows = list(csv.DictReader(io.StringIO(cli("rows", run, "--csv", "--column", "+text").out, newline="")))
    assert [row["'+text"] for row in rows[:2]] == ["'=SUM(A1)", TEXTS[1]]
    assert "one;'@two" in rows[2]["'+text"]
    assert (rows[0]["label"], float(rows[0]["score"])) == ("-1", -2.5e-7)
    assert [item["columns"]["+text"] for item in cli("rows", run, "--json", "--column", "+text").json] == TEXTS


def test_a_comparison_prints_the_rows_fixed_and_broken(cli, api):
    given = {"new": [0, 1, 1, 1], "old": [1, 0, 1, 0]}
    runs = [api.run("evaluations", {"labels": [0, 1, 1, 0], "predictions": given[n], "name": n})["id"] for n in given]
    lines = [line.split() for line in cli("compare", *runs, "--pair-by", "position").out.splitlines()]
    assert ["new", "old", "2", "1"] in lines


def test_a_refusal_names_the_flag(cli, run):
    refused = cli("rows", run, "--change", "broke")
    assert (refused.code, "--change needs --against" in refused.err) == (2, True)
