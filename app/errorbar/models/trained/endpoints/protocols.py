"""How each kind of model server wants its rows, and how it words its predictions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from errorbar.formatting import listed
from errorbar.models.trained.inputs import TEXT, Input
from errorbar.models.trained.model import ModelFailed, Outputs
from errorbar.models.trained.outputs import as_output
from errorbar.notices import Notice
from errorbar.vocabulary import Dialect, ProtocolName

Parameters = Mapping[str, str | bool | int | float]
NanSpelling = Literal["null", "constants"]
"""How NaN is written, in the terms of pydantic's JSON writer: as `null` or as `NaN`."""

MATRIX = "input-0"
"""The name of the one tensor that holds all the features, where the server declares none."""


@dataclass(frozen=True, eq=False)
class InputBatch:
    tensors: Mapping[str, NDArray[Any]]
    """In these tensors, missing numbers are NaN and missing text is `None`."""
    declared: bool
    """Whether the server's metadata gave the tensors' names and types."""

    @property
    def is_matrix(self) -> bool:
        return not self.declared and list(self.tensors) == [MATRIX]

    @property
    def has_nan(self) -> bool:
        return any(tensor.dtype.kind == "f" and np.isnan(tensor).any() for tensor in self.tensors.values())

    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(tensor.tolist() for tensor in self.tensors.values()), strict=True))


@dataclass(frozen=True)
class ServingProtocol(ABC):
    """How one kind of model server is asked and understood.

    A method that reads a reply may raise `LookupError`, `TypeError` or `ValueError` if it is of another form.
    """

    url: str
    output: str | None
    parameters: Parameters

    usual_path: ClassVar[str]
    reply_key: ClassVar[str]
    nan_spellings: ClassVar[tuple[NanSpelling, ...]] = ("null",)
    """The ways in which the protocol's servers take a missing number, in the order in which they are tried."""

    @property
    def takes_columns(self) -> bool:
        """Return whether even features that are all numbers go as named columns."""
        return False

    @property
    def metadata_url(self) -> str | None:
        return None

    def inputs(self, metadata: Any) -> Sequence[Input]:
        return ()

    def warnings(self, batch: InputBatch) -> tuple[Notice, ...]:
        """Warn of features that the protocol cannot carry as they are."""
        return ()

    def advice(self, batch: InputBatch) -> str:
        """Return a sentence to add when the server refuses this batch, or nothing."""
        return ""

    @abstractmethod
    def request(self, batch: InputBatch) -> object: ...

    def outputs(self, reply: Any) -> Outputs:
        # MLflow 1 answered with the bare list.
        predictions = reply if isinstance(reply, list) else reply[self.reply_key]
        if isinstance(predictions, dict):
            return {name: as_output(values) for name, values in predictions.items()}
        if predictions and all(isinstance(row, dict) for row in predictions):
            names = dict.fromkeys(name for row in predictions for name in row)
            return {name: as_output([row.get(name) for row in predictions]) for name in names}
        return {self.output or self.reply_key: as_output(predictions)}


class Mlflow(ServingProtocol):
    """The scoring server of `mlflow models serve`."""

    usual_path = "/invocations"
    reply_key = "predictions"

    @property
    def takes_columns(self) -> bool:
        return True

    def request(self, batch: InputBatch) -> object:
        params = {"params": self.parameters} if self.parameters else {}
        if batch.is_matrix:
            return {"inputs": batch.tensors[MATRIX].tolist(), **params}
        return {"dataframe_split": {"columns": list(batch.tensors), "data": batch.rows()}, **params}


_DATATYPES: Mapping[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BYTES": TEXT,
    **{f"FP{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"{sign}INT{bits}": np.dtype(f"{sign.lower()}int{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)},
}
_DATATYPE_OF = {dtype: name for name, dtype in _DATATYPES.items()}


def _row_shape(sizes: Sequence[Any]) -> tuple[int | None, ...]:
    return tuple(int(size) if int(size) > 0 else None for size in sizes[1:])


class OpenInference(ServingProtocol):
    """The Open Inference Protocol, version 2, over REST: KServe, MLServer and Triton."""

    usual_path = "/v2/models/NAME/infer"
    reply_key = "outputs"
    # The specification has no missing number. MLServer's parser takes only `null`, and Triton's only `NaN`.
    nan_spellings = ("null", "constants")

    @property
    def metadata_url(self) -> str | None:
        return self.url.removesuffix("/infer") if self.url.endswith("/infer") else None

    def inputs(self, metadata: Any) -> Sequence[Input]:
        return [Input(i["name"], _DATATYPES[i["datatype"]], _row_shape(i["shape"])) for i in metadata["inputs"]]

    def request(self, batch: InputBatch) -> object:
        inputs = [
            {"name": name, "shape": array.shape, "datatype": _DATATYPE_OF[array.dtype], "data": array.ravel().tolist()}
            for name, array in batch.tensors.items()
        ]
        parameters = dict(self.parameters)
        if not batch.declared and not batch.is_matrix:
            # MLServer and KServe make a data frame of the inputs only when told to.
            parameters.setdefault("content_type", "pd")
            for tensor in inputs:
                if tensor["datatype"] == "BYTES":
                    tensor["parameters"] = {"content_type": "str"}
        optional = {"parameters": parameters, "outputs": [{"name": self.output}] if self.output else None}
        return {"inputs": inputs, **{key: value for key, value in optional.items() if value}}

    def outputs(self, reply: Any) -> Outputs:
        found = {}
        for tensor in reply[self.reply_key]:
            name, shape, output = (
                str(tensor["name"]),
                [int(size) for size in tensor["shape"]],
                as_output(tensor["data"]),
            )
            if output.values.size != math.prod(shape):
                raise ModelFailed(
                    f"The endpoint returned {output.values.size:,} values for a tensor of shape {shape[:10]}. "
                    "Its length must match its shape, with one prediction for each row."
                )
            found[name] = replace(output, values=output.values.reshape(shape))
        return found


_TENSORFLOW_TYPES = {"DT_STRING": "BYTES", "DT_HALF": "FP16", "DT_FLOAT": "FP32", "DT_DOUBLE": "FP64"}


class TensorFlowServing(ServingProtocol):
    """TensorFlow Serving's `:predict`, in its row format."""

    usual_path = "/v1/models/NAME:predict"
    reply_key = "predictions"
    nan_spellings = ("constants",)

    @property
    def metadata_url(self) -> str | None:
        return self.url.removesuffix(":predict") + "/metadata" if self.url.endswith(":predict") else None

    def inputs(self, metadata: Any) -> Sequence[Input]:
        signatures = metadata["metadata"]["signature_def"]["signature_def"]
        declared = signatures[self.parameters.get("signature_name", "serving_default")]["inputs"]
        inputs = [
            Input(
                name,
                _DATATYPES[_TENSORFLOW_TYPES.get(tensor["dtype"], tensor["dtype"].removeprefix("DT_"))],
                _row_shape([axis["size"] for axis in tensor["tensor_shape"]["dim"]]),
            )
            # A protocol buffer's map comes in no fixed order.
            for name, tensor in sorted(declared.items())
        ]
        return inputs if all(tensor["tensor_shape"]["dim"] for tensor in declared.values()) else ()

    def advice(self, batch: InputBatch) -> str:
        if batch.declared or (batch.is_matrix and not batch.has_nan):
            return ""
        return " If the server is KServe, store the model with the `protocol` kserve_v1."

    def request(self, batch: InputBatch) -> object:
        if batch.is_matrix or (batch.declared and len(batch.tensors) == 1):
            return {**self.parameters, "instances": next(iter(batch.tensors.values())).tolist()}
        instances = [
            {name: "" if cell is None else cell for name, cell in zip(batch.tensors, row, strict=True)}
            for row in batch.rows()
        ]
        return {**self.parameters, "instances": instances}


class TensorFlowClassify(ServingProtocol):
    """TensorFlow Serving's `:classify`."""

    usual_path = "/v1/models/NAME:classify"
    reply_key = "results"  # as the server's source and its worked example have it; the reference text says `result`

    @property
    def takes_columns(self) -> bool:
        return True

    def request(self, batch: InputBatch) -> object:
        # An Example says that a feature is missing by leaving it out.
        examples = [
            {name: cell for name, cell in zip(batch.tensors, row, strict=True) if cell is not None and cell == cell}
            for row in batch.rows()
        ]
        return {**self.parameters, "examples": examples}

    def outputs(self, reply: Any) -> Outputs:
        rows = reply[self.reply_key]
        labelled = all(label for row in rows for label, _ in row)
        return {self.reply_key: as_output([dict(row) if labelled else [score for _, score in row] for row in rows])}


class KServeV1(ServingProtocol):
    """Version 1 of KServe's protocol, as its Python servers read it.

    They parse strict JSON, and make a data frame of each instance, which takes a list of values for each feature.
    """

    usual_path = "/v1/models/NAME:predict"
    reply_key = "predictions"

    def warnings(self, batch: InputBatch) -> tuple[Notice, ...]:
        if not (gappy := [name for name, cells in batch.tensors.items() if cells.dtype == TEXT and None in cells]):
            return ()
        message = (
            f"Missing text in {listed(gappy)} reaches a model in KServe as None. One that was trained on NaN, as "
            "pandas reads an empty cell, may take that for an unknown category. Give its imputer "
            "`missing_values=None`, or fill in the cells."
        )
        return (Notice("missing_text_sent_as_null", message),)

    def request(self, batch: InputBatch) -> object:
        if batch.is_matrix:
            return {"instances": batch.tensors[MATRIX].tolist()}
        instances = [{name: [cell] for name, cell in zip(batch.tensors, row, strict=True)} for row in batch.rows()]
        return {"instances": instances}


def protocol_for(name: ProtocolName | Dialect, url: str, output: str | None, parameters: Parameters) -> ServingProtocol:
    if name == "kserve_v1":
        return KServeV1(url, output, parameters)
    if name == "tf_serving":
        return (TensorFlowClassify if url.endswith(":classify") else TensorFlowServing)(url, output, parameters)
    return (Mlflow if name == "mlflow" else OpenInference)(url, output, parameters)
