"""The flags for multilabel tasks, ignored labels and abstentions, and for the sources of a file."""

import io

import pandas as pd
import pytest
from sklearn.metrics import roc_curve

TAGS = "a,b,pa,pb,sa,sb\n1,0,1,0,0.9,0.2\n1,1,0,1,0.4,0.8\n0,1,0,0,0.1,0.3\n0,0,1,0,0.6,0.1\n"
MULTILABEL = ["--task", "multilabel", "--labels", "a", "--labels", "b"]


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(text, *flags):
        (tmp_path / "data.csv").write_text(text)
        return cli("evaluate", tmp_path / "data.csv", *flags)

    return run


def test_a_multilabel_task_takes_a_column_and_a_threshold_for_each_label(cli, evaluate):
    # Of the four true labels two are predicted, beside one that is false: F1 is 4/7.
    predicted = evaluate(TAGS, *MULTILABEL, "--predictions", "a=pa", "--predictions", "b=pb", "--project", "tags")
    assert predicted.out.splitlines()[2].startswith("f1_micro 0.571")
    assert "f1_micro 0.571" in cli("runs", "--project", "tags").out

    flags = ["--scores", "a=sa", "--scores", "b=sb", "--threshold", "a=0.7", "--threshold", "b=0.3", "--json"]
    run = evaluate(TAGS, *MULTILABEL, *flags).json
    assert run["result"]["label_thresholds"] == {"a": 0.7, "b": 0.3}
    assert run["result"]["metrics"]["hamming_loss"]["value"] == 1 / 8
    curve = pd.read_csv(io.StringIO(cli("curve", run["id"], "roc", "--label", "a").out))
    fpr, tpr, _ = roc_curve([1, 1, 0, 0], [0.9, 0.4, 0.1, 0.6], drop_intermediate=False)
    assert (list(curve["fpr"]), list(curve["tpr"])) == (list(fpr), list(tpr))


def test_lists_that_fit_both_readings_ask_for_the_flag(evaluate):
    text, flags = 'y,p\n"[0, 1]","[1, 0]"\n"[1, 0]","[1, 0]"\n', [*MULTILABEL[:2], "--labels=y", "--predictions=p"]
    assert "--label-format" in evaluate(text, *flags).err
    for form, right in (("sets", 1), ("indicators", 1 / 2)):
        result = evaluate(text, *flags, "--label-format", form, "--json").json["result"]
        assert result["metrics"]["subset_accuracy"]["value"] == right


def test_ignored_labels_and_abstentions_are_repeated_flags(cli, evaluate, tmp_path):
    text = "y,p\n1,1\n0,0\n-100,1\nNA,0\n1,unsure\n0,refused\n"
    ignored = ["--labels", "y", "--ignore-label", "-100", "--ignore-label", "NA", "--json"]
    result = evaluate(text, *ignored, "--predictions=p", "--abstain-label=unsure", "--abstain-label=refused").json[
        "result"
    ]
    assert (result["n"], result["confusion"]["counts"]) == (4, [[1, 0], [0, 1]])
    assert cli("tree", tmp_path / "data.csv", *ignored).json["result"]["n"] == 4


def test_outside_a_multilabel_task_the_last_of_a_repeated_flag_still_counts_and_that_is_told(evaluate):
    output = evaluate(TAGS, *MULTILABEL[2:], "--scores", "sb", "--threshold", 0.9, "--threshold", 0.3, "--json")
    assert output.json["result"]["metrics"]["accuracy"]["value"] == 1
    assert "Only the last --labels counts" in output.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--threshold", "0,5"], "not a number"), (["--threshold", "a=0.5", "--threshold", "0.5"], "an equals sign")],
)
def test_a_malformed_threshold_is_refused(evaluate, flags, cause):
    assert cause in evaluate(TAGS, "--labels", "a", "--scores", "sa", *flags).err


def test_a_folder_is_read_and_its_parts_are_named(cli, tmp_path):
    pd.read_csv(io.StringIO(TAGS)).to_parquet(tmp_path / "parts", partition_cols=["a"], basename_template="{i}.parquet")
    output = cli("evaluate", tmp_path / "parts", "--labels", "a", "--scores", "sa", "--json")
    assert output.json["result"]["metrics"]["roc_auc"]["value"] == 3 / 4
    assert "Read 4 rows as parquet, from 2 parts: a=0/0.parquet, a=1/0.parquet." in output.err


def test_a_mistyped_url_is_refused_without_its_query(cli):
    refused = cli("evaluate", "host/data.csv?signature=hush", "--labels", "y")
    assert refused.code == 2
    assert "does not exist" in refused.err
    assert "hush" not in refused.err


def test_refusals_and_warnings_name_flags(evaluate):
    text, flags = "y,s,p\na,.9,a\nb,,b\nb,.2,b\n", ["--labels", "y"]
    refused = evaluate(text, *flags, "--scores", "s").err
    assert '--scores (column "s") is missing in row 1, counting from 0. Fill it in, or set --missing to drop' in refused
    assert "To get them, set --positive-label to one of" in evaluate(text, *flags, "--predictions", "p").err
