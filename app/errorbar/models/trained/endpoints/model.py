"""An endpoint as a trained model: the rows go in batches, a few at a time."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from errorbar.errors import ErrorbarError
from errorbar.models.trained.endpoints.calls import CallSettings, EndpointClient, Reply
from errorbar.models.trained.endpoints.codes import codes_sent_as_numbers
from errorbar.models.trained.endpoints.protocols import MATRIX, InputBatch, NanSpelling, ServingProtocol
from errorbar.models.trained.inputs import TEXT, Input, input_names, merged_by_inputs, tensors, typed
from errorbar.models.trained.model import ModelFailed, Outputs, TrainedModel, batch_name, naming_place
from errorbar.models.trained.outputs import chosen, joined, require_alike
from errorbar.notices import Notice
from errorbar.outbound import connection_options
from errorbar.tables.columns import Column, is_numeric
from errorbar.vocabulary import Layout

_OTHER_FORM = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
"""Reading JSON of an unexpected form raises one of these."""
_UNREADABLE = (400, 422, 500)
"""Servers answer with one of these statuses to a body that they cannot parse."""


@dataclass(eq=False)
class Endpoint(TrainedModel):
    protocol: ServingProtocol
    settings: CallSettings
    origins: Collection[str]
    batch_size: int
    concurrency: int
    layout: Layout | None = None
    text_features: Collection[str] = ()
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    query: str = field(default="", repr=False)
    vet: Callable[[Outputs], object] = len
    """This is tried on the first batch, so that a reply of no use is refused before the other rows are sent."""

    latencies: list[float] = field(default_factory=list, init=False)
    """The seconds that each batch's successful call took."""
    retries: int = field(default=0, init=False)
    declared_names: tuple[str, ...] | None = field(default=None, init=False)
    """The features that the server asked for by name."""
    by_name: bool = field(default=False, init=False)
    _nan_spelling: NanSpelling | None = field(default=None, init=False)
    """How the server has taken a missing number, once it has."""

    def predict(self, columns: Mapping[str, Column]) -> Outputs:
        try:
            return asyncio.run(self._predict(columns))
        except* (ErrorbarError, MemoryError) as faults:
            raise faults.exceptions[0] from None

    async def _predict(self, columns: Mapping[str, Column]) -> Outputs:
        rows = len(next(iter(columns.values())))
        async with httpx.AsyncClient(timeout=None, **connection_options(self.protocol.url)) as client:
            caller = EndpointClient(client, self.origins, self.settings, self.headers, self.query)
            inputs = await self._declared_inputs(caller)
            whole = InputBatch(tensors(inputs, columns) if inputs else self._tensors(columns), declared=bool(inputs))
            self.notices = merged_by_inputs(inputs, columns) if inputs else self._warnings(columns, whole)
            self.declared_names = input_names(inputs)
            self.by_name = self.declared_names is not None if inputs else not whole.is_matrix
            done: dict[int, Outputs] = {}

            async def work(starts: Iterator[int]) -> None:
                for start in starts:
                    with naming_place(batch_name(start, self.batch_size, rows)):
                        done[start] = await self._ask(caller, whole, start, min(start + self.batch_size, rows))
                        require_alike(done[start], done[0])
                        if start == 0:
                            self.vet(done[0])

            await work(iter([0]))
            rest = iter(range(self.batch_size, rows, self.batch_size))
            async with asyncio.TaskGroup() as group:
                for _ in range(self.concurrency):
                    group.create_task(work(rest))
        self.retries = caller.retries
        return joined([done[start] for start in sorted(done)])

    async def _declared_inputs(self, caller: EndpointClient) -> Sequence[Input]:
        """Ask the server which inputs the model takes. Many say nothing, and gateways often hide the route."""
        if self.layout is not None or (url := self.protocol.metadata_url) is None:
            return ()
        with naming_place("Reading the model's metadata, before batch 1"):
            reply = await caller.call(url)
        try:
            return self.protocol.inputs(from_json(reply.body)) if reply.status == 200 else ()
        except _OTHER_FORM:
            return ()

    def _tensors(self, columns: Mapping[str, Column]) -> dict[str, NDArray[Any]]:
        if self.layout == "matrix":
            if len(columns) == 1 and not is_numeric(*columns.values()):
                return tensors([Input(MATRIX, TEXT, ())], columns)
            return tensors([Input(MATRIX, np.dtype(np.float64), (None,))], columns)
        cells = {name: typed(c, "text" if name in self.text_features else "any") for name, c in columns.items()}
        arrays = {
            name: (series.cast(float) if series.has_nulls() and series.dtype.to_python() is bool else series).to_numpy()
            for name, series in cells.items()
        }
        if self.layout == "columns" or self.protocol.takes_columns or any(a.dtype == TEXT for a in arrays.values()):
            return arrays
        return {MATRIX: np.column_stack(list(arrays.values())).astype(np.float64, copy=False)}

    def _warnings(self, columns: Mapping[str, Column], whole: InputBatch) -> tuple[Notice, ...]:
        """Warn of what may reach the model in another form than it learned, where the server declares no inputs."""
        guessed = {name: column for name, column in columns.items() if name not in self.text_features}
        return self.protocol.warnings(whole) + (() if self.layout == "matrix" else codes_sent_as_numbers(guessed))

    async def _post(self, caller: EndpointClient, batch: InputBatch) -> Reply:
        """Return the server's successful reply to the batch, trying each way to write a missing number."""
        protocol, request = self.protocol, self.protocol.request(batch)
        spellings = protocol.nan_spellings if self._nan_spelling is None else (self._nan_spelling,)
        refusals = []
        for spelling in spellings if batch.has_nan else spellings[:1]:
            reply = await caller.call(protocol.url, to_json(request, inf_nan_mode=spelling))
            if reply.status == 200:
                self._nan_spelling = spelling if batch.has_nan else self._nan_spelling
                return reply
            refusals.append(caller.refusal(reply))
            if reply.status not in _UNREADABLE:
                break
        hint = protocol.advice(batch) if reply.status in _UNREADABLE else ""
        if reply.status in (404, 405):
            hint = f" This protocol's URLs usually end in {protocol.usual_path}."
        refused = ". With NaN in place of null for the missing numbers, it ".join(dict.fromkeys(refusals))
        raise ModelFailed(f"The endpoint {refused}.{hint}")

    async def _ask(self, caller: EndpointClient, whole: InputBatch, start: int, stop: int) -> Outputs:
        protocol = self.protocol
        batch = InputBatch({name: tensor[start:stop] for name, tensor in whole.tensors.items()}, whole.declared)
        reply = await self._post(caller, batch)
        self.latencies.append(reply.seconds)
        try:
            outputs = protocol.outputs(from_json(reply.body))
        except _OTHER_FORM:
            raise ModelFailed(
                f"The endpoint's reply is not JSON with `{protocol.reply_key}` in the form that the protocol "
                f"specifies. Check the model's `protocol` and `url`. The reply was: {caller.quoted(reply.body)}"
            ) from None
        return chosen(outputs, protocol.output, stop - start)
