"""How a request gives the data that a model learns from."""

from typing import Annotated, Any

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    TypeAdapter,
    WithJsonSchema,
    model_validator,
)

from errorbar.errors import InvalidInput
from errorbar.schemas.base import Cells, ColumnRef, RunRequest
from errorbar.schemas.nested import NestedColumnRef
from errorbar.schemas.rows import RowRoles

ColumnName = Annotated[str, StringConstraints(max_length=10_000)]

_BY_NAME: TypeAdapter[list[str]] = TypeAdapter(Annotated[list[ColumnName], Field(min_length=1)])
_NAMED: TypeAdapter[dict[str, str | Cells]] = TypeAdapter(Annotated[dict[ColumnName, ColumnRef], Field(min_length=1)])


def _read_features(value: object) -> list[str] | dict[str, str | Cells]:
    if isinstance(value, dict):
        return _NAMED.validate_python(value)
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return _BY_NAME.validate_python(value)
    raise ValueError('give a list of column names, or each feature under its name, as in {"age": [31, 58]}')


def _show_features(value: list[str] | dict[str, str | Cells]) -> Any:
    return _NAMED.dump_python(value) if isinstance(value, dict) else value


FeatureColumns = Annotated[
    list[str] | dict[str, str | Cells],
    PlainValidator(_read_features),
    PlainSerializer(_show_features),
    WithJsonSchema({"anyOf": [_BY_NAME.json_schema(), _NAMED.json_schema()]}),
]
"""Names of columns in `dataset`, or name to column."""


class LearningRequest(RunRequest, RowRoles):
    """A request that learns from labelled rows."""

    labels: NestedColumnRef
    """The true classes."""
    features: FeatureColumns | None = None
    """By default, every column of `dataset` that is not excluded or used in another role, in its order."""
    exclude: list[ColumnName] = Field([])
    """Columns that are not features."""
    categorical: list[ColumnName] = Field([])
    """Features whose numbers are only names, such as postcodes. Text and booleans are categories anyway."""

    @model_validator(mode="before")
    @classmethod
    def _is_single_label(cls, fields: object) -> object:
        if isinstance(fields, dict) and fields.get("task") == "multilabel":
            raise InvalidInput(
                "Learners take one class for each row, so a multilabel task cannot be resampled or fitted here. Fit "
                "the model yourself, and send its predictions for held-out rows to POST /v1/evaluations.",
                ("task",),
            )
        return fields
