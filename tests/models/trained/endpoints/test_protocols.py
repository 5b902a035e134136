"""The bodies here are written from each protocol's specification. tests/peers has the real servers."""

import math

import pytest

from errorbar.errors import InvalidInput
from errorbar.models.trained.model import ModelFailed
from tests.models.exports import columns
from tests.stand_in import Reply

NUMBERS = columns({"age": [31, 58], "dose": [0.5, None]})
MIXED = columns({"age": [31, 58], "city": ["Lyon", None], "smoker": [True, False]})
SCORES = [[0.25, 0.75], [0.5, 0.5]]
TENSOR = {"name": "p", "shape": [2, 2], "datatype": "FP32", "data": [0.25, 0.75, 0.5, 0.5]}
INFER, PREDICT = "/v2/models/m/infer", "/v1/models/m/versions/2:predict"


def values(outputs):
    return {name: output.values.tolist() for name, output in outputs.items()}


def test_mlflow_gets_a_split_data_frame(peer, endpoint):
    url = peer.on("/invocations", lambda _: {"predictions": SCORES})
    outputs = endpoint(url, parameters={"predict_method": "predict_proba"}).predict(MIXED)
    assert values(outputs) == {"predictions": SCORES}
    assert peer.calls[0].headers["content-type"] == "application/json"
    assert peer.calls[0].body == (
        b'{"dataframe_split":{"columns":["age","city","smoker"],"data":[[31,"Lyon",true],[58,null,false]]},'
        b'"params":{"predict_method":"predict_proba"}}'
    )


def test_mlflow_gets_a_tensor_if_the_layout_says_so(peer, endpoint):
    endpoint(peer.on("/invocations", lambda _: {"predictions": SCORES}), layout="matrix").predict(NUMBERS)
    assert peer.calls[0].json == {"inputs": [[31, 0.5], [58, None]]}


def test_digits_go_as_text_where_the_model_says_so(peer, endpoint):
    url = peer.on("/invocations", lambda _: {"predictions": SCORES})
    endpoint(url, text_features=["zip"]).predict(columns({"zip": ["01234", "75001"], "age": ["31", "NA"]}))
    assert peer.calls[0].json["dataframe_split"]["data"] == [["01234", 31], ["75001", None]]


@pytest.mark.parametrize(
    "predictions",
    [[{"label": "a", "p": SCORES[0]}, {"label": "b", "p": SCORES[1]}], {"label": ["a", "b"], "p": SCORES}],
)
def test_records_and_maps_are_named_outputs(peer, endpoint, predictions):
    url = peer.on("/invocations", lambda _: {"predictions": predictions})
    assert values(endpoint(url).predict(NUMBERS)) == {"label": ["a", "b"], "p": SCORES}
    assert values(endpoint(url, output="p").predict(NUMBERS)) == {"p": SCORES}
    with pytest.raises(ModelFailed, match=r'no output "q", only "label"'):
        endpoint(url, output="q").predict(NUMBERS)


@pytest.mark.parametrize("data", [TENSOR["data"], SCORES], ids=["flat", "nested"])
def test_open_inference_gets_one_matrix_in_row_major_order(peer, endpoint, data):
    url = peer.on(INFER, lambda _: {"model_name": "m", "outputs": [{**TENSOR, "data": data}]})
    assert values(endpoint(url, "open_inference", output="p").predict(NUMBERS)) == {"p": SCORES}
    assert peer.posts()[0].json == {
        "inputs": [{"name": "input-0", "shape": [2, 2], "datatype": "FP64", "data": [31, 0.5, 58, None]}],
        "outputs": [{"name": "p"}],
    }


def declare(peer, *inputs):
    fields = [dict(zip(("name", "datatype", "shape"), each, strict=True)) for each in inputs]
    peer.on("/v2/models/m", lambda _: {"name": "m", "platform": "onnx_onnxv1", "inputs": fields}, "GET")
    return peer.on(INFER, lambda _: {"model_name": "m", "outputs": [TENSOR]})


def test_open_inference_follows_the_declared_name_and_type(peer, endpoint):
    endpoint(declare(peer, ("input__0", "FP32", [-1, 2])), "open_inference").predict(NUMBERS)
    (sent,) = peer.posts()[0].json["inputs"]
    assert (sent["name"], sent["datatype"], sent["shape"]) == ("input__0", "FP32", [2, 2])


def test_declared_inputs_pick_their_columns_by_name(peer, endpoint):
    endpoint(declare(peer, ("city", "BYTES", [-1, 1]), ("age", "INT32", [-1])), "open_inference").predict(MIXED)
    assert peer.posts()[0].json == {
        "inputs": [
            {"name": "city", "shape": [2, 1], "datatype": "BYTES", "data": ["Lyon", ""]},
            {"name": "age", "shape": [2], "datatype": "INT32", "data": [31, 58]},
        ]
    }


@pytest.mark.parametrize(
    ("inputs", "says"),
    [
        ([("age", "FP32", [-1]), ("weight", "FP32", [-1])], 'missing: "weight"'),
        ([("x", "FP32", [-1, 3])], "takes 3 features"),
        ([("x", "INT64", [-1, 2])], "not a whole number"),
        ([("x", "FP32", [-1, -1, -1])], "fixed sizes"),
    ],
)
def test_features_that_do_not_fit_the_metadata_are_not_sent(peer, endpoint, inputs, says):
    with pytest.raises(InvalidInput, match=says):
        endpoint(declare(peer, *inputs), "open_inference").predict(NUMBERS)
    assert peer.posts() == []


def test_a_tensor_must_fill_its_shape(peer, endpoint):
    url = peer.on(INFER, lambda _: {"outputs": [{**TENSOR, "data": [0.5] * 3}]})
    with pytest.raises(ModelFailed, match=r"Batch 1.*3 values.*\[2, 2\]"):
        endpoint(url, "open_inference").predict(NUMBERS)


def test_tensorflow_serving_gets_instances_with_its_own_word_for_nan(peer, endpoint):
    url = peer.on(PREDICT, lambda _: {"predictions": SCORES})
    assert values(endpoint(url, "tf_serving").predict(NUMBERS)) == {"predictions": SCORES}
    assert peer.posts()[0].body == b'{"instances":[[31.0,0.5],[58.0,NaN]]}'
    endpoint(url, "tf_serving").predict(MIXED)
    assert peer.posts()[1].json["instances"][1] == {"age": 58, "city": "", "smoker": False}


def test_tensorflow_serving_follows_the_signature(peer, endpoint):
    tensor = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": "-1"}, {"size": "1"}], "unknown_rank": False}}
    signatures = {"signature_def": {"score": {"inputs": {"dose": tensor, "age": tensor}}}}
    peer.on("/v1/models/m/versions/2/metadata", lambda _: {"metadata": {"signature_def": signatures}}, "GET")
    url = peer.on(PREDICT, lambda _: {"predictions": SCORES})
    endpoint(url, "tf_serving", parameters={"signature_name": "score"}).predict(NUMBERS)
    sent = peer.posts()[0].json
    assert (sent["signature_name"], sent["instances"][0]) == ("score", {"age": [31], "dose": [0.5]})
    assert math.isnan(sent["instances"][1]["dose"][0])


def test_classify_scores_follow_their_labels_in_every_row_and_batch(peer, endpoint):
    def ranked(call):
        shares = [example["age"] / 100 for example in call.json["examples"]]
        return {"results": [sorted([["old", p], ["young", 1 - p]], key=lambda pair: -pair[1]) for p in shares]}

    url = peer.on("/v1/models/m:classify", ranked)
    for batch_size in (1, 2):
        (output,) = endpoint(url, "tf_serving", batch_size=batch_size).predict(NUMBERS).values()
        assert output.values[:, output.classes.index("old")].tolist() == [0.31, 0.58]
    assert peer.calls[-1].json == {"examples": [{"age": 31, "dose": 0.5}, {"age": 58}]}


def test_kserve_gets_strict_json_and_a_list_for_each_feature(peer, endpoint):
    url = peer.on(PREDICT, lambda _: {"predictions": SCORES})
    assert values(endpoint(url, "kserve_v1").predict(NUMBERS)) == {"predictions": SCORES}
    (model := endpoint(url, "kserve_v1")).predict(MIXED)
    endpoint(url, "kserve_v1", layout="matrix").predict(columns({"review": ["fine", "awful"]}))
    assert peer.calls[0].body == b'{"instances":[[31.0,0.5],[58.0,null]]}'
    assert peer.calls[1].json["instances"][1] == {"age": [58], "city": [None], "smoker": [False]}
    assert peer.calls[2].json == {"instances": ["fine", "awful"]}
    assert [notice.code for notice in model.notices] == ["missing_text_sent_as_null"]


def test_a_server_that_refuses_null_gets_nan_from_then_on(peer, endpoint):
    def triton(call):
        if b"null" in call.body:
            return Reply({"error": "Unable to parse 'data': attempt to access JSON non-number as double"}, 400)
        return {"outputs": [TENSOR]}

    gappy = columns({"dose": [1, 2, None, 3, 4, None]})
    assert values(endpoint(peer.on(INFER, triton), "open_inference", batch_size=2).predict(gappy)) == {"p": SCORES * 3}
    sent = [call.body.partition(b'"data":')[2].removesuffix(b"}]}") for call in peer.posts()]
    assert sent == [b"[1.0,2.0]", b"[null,3.0]", b"[NaN,3.0]", b"[4.0,NaN]"]


def test_both_refusals_of_a_missing_number_are_quoted(peer, endpoint):
    url = peer.on(INFER, lambda call: Reply({"error": "bad JSON" if b"NaN" in call.body else "no gaps, please"}, 400))
    with pytest.raises(ModelFailed, match=r"no gaps, please.*NaN in place of null.*bad JSON"):
        endpoint(url, "open_inference").predict(NUMBERS)


@pytest.mark.parametrize(
    ("cells", "told"),
    [
        (["01234", "NA", "75001"], True),
        (["1", "2", "3"], True),
        ([75001, 75002, None] * 2, True),
        ([212, 415, 646] * 2, True),
        (["31", "NA", "58"], False),
        ([31, 58, 44] * 2, False),
        ([171, 175, 180] * 2, False),
        ([1998, 2004, 2019] * 2, False),
        ([31_000, 45_500, 52_250], False),
        ([True, False] * 2, False),
    ],
    ids=str,
)
def test_codes_that_go_as_numbers_are_told_of(peer, endpoint, cells, told):
    url = peer.on("/invocations", lambda _: {"predictions": [0.5] * len(cells)})
    (guessing := endpoint(url)).predict(columns({"zip": cells}))
    (settled := endpoint(url, text_features=["zip"])).predict(columns({"zip": cells}))
    assert ["`text_features`" in notice.message for notice in guessing.notices] == [True] * told
    assert settled.notices == ()
