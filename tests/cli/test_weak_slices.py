from tests.runs.weak_slices.test_weak_slices import FEATURES, PLAIN, SAID, WEAK


def test_the_command_prints_the_slices_and_speaks_of_its_own_flags(cli, api):
    run = api.run("evaluations", PLAIN | {"slices": FEATURES})["id"]
    printed = cli("weak-slices", run, "--feature", "age", "--feature", "state")
    assert (printed.code, SAID in " ".join(printed.out.split())) == (0, True)
    result = cli("weak-slices", run, "--exclude", "age", "--metric", "recall", "--json").json["result"]
    assert (result["metric"], result["features"]) == ("recall", ["state"])
    assert result["slices"][0]["n"] > WEAK.sum()
    refused = cli("weak-slices", run, "--metric", "mcc")
    assert (refused.code, "Set --metric to one of" in refused.err) == (2, True)
