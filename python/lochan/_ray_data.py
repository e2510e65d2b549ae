"""The C API's distributed steps as a Ray Data source and sink. Importing this imports Ray."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray
from ray.data import Dataset, Datasink, Datasource, ReadTask
from ray.data.block import BlockAccessor, BlockMetadata

from lochan import _native, _options
from lochan._arrow import stream_of
from lochan._rows import Streamed

if TYPE_CHECKING:
    from lochan.table import Table

# More tasks than cores, so that a slow one does not leave the others idle.
TASKS_PER_CORE = 2


@dataclasses.dataclass(frozen=True)
class WorkerCatalog:
    """How a worker opens the driver's catalog. Its repr keeps credentials out of Ray's logs."""

    name: str
    properties: tuple[str, ...] = dataclasses.field(repr=False)

    @staticmethod
    def of(table: Table) -> WorkerCatalog:
        name, properties = _native.table_catalog(table._handle)
        # Ray grants a task one core, and the driver's memory says nothing of a worker's.
        limits = {"threads": 1, "memory-limit": None}
        return WorkerCatalog(name, _options.options(_options.as_dict(properties) | limits))


@functools.lru_cache(maxsize=16)
def _open(catalog: WorkerCatalog) -> _native.Catalog:
    return _native.catalog_open(catalog.name, catalog.properties)


def _batches(catalog: WorkerCatalog, task: bytes) -> pa.RecordBatchReader:
    return Streamed(lambda: _native.task_read(_open(catalog), task)).to_arrow_batch_reader()


def _read_task(catalog: WorkerCatalog, task: bytes, schema: pa.Schema) -> Iterator[pa.Table]:
    is_empty = True
    for batch in _batches(catalog, task):
        is_empty = False
        rows = pa.Table.from_batches([batch])
        yield rows if rows.schema == schema else rows.cast(schema)
    if is_empty:
        yield schema.empty_table()


class LochanDatasource(Datasource):
    """Tasks that were planned already, however often Ray asks for them."""

    def __init__(
        self, catalog: WorkerCatalog, tasks: list[_native.Task], schema: pa.Schema
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._catalog, self._tasks, self._schema = catalog, tasks, schema

    def estimate_inmemory_data_size(self) -> int:
        return sum(file_bytes for _, file_bytes, _ in self._tasks)

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ReadTask]:
        return [self._read_task(*task, per_task_row_limit) for task in self._tasks]

    def _read_task(self, task: bytes, file_bytes: int, rows: int, limit: int | None) -> ReadTask:
        catalog, schema = self._catalog, self._schema  # `self` would take all tasks to each worker
        known = BlockMetadata(None if rows < 0 else rows, file_bytes, exec_stats=None)
        return ReadTask(lambda: _read_task(catalog, task, schema), known, schema, limit)


def read(table: Table, scan: _native.Scan, cut_to: pa.Schema | None) -> Dataset:
    """`cut_to` is the schema, if it has only some fields of the scan's structs."""
    if not ray.is_initialized():
        ray.init()
    cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
    tasks = _native.scan_split(scan, _options.options({"tasks": TASKS_PER_CORE * cores}))
    catalog = WorkerCatalog.of(table)
    source = LochanDatasource(catalog, tasks, cut_to or _batches(catalog, tasks[0][0]).schema)
    dataset: Dataset = ray.data.read_datasource(source, override_num_blocks=len(tasks))
    return dataset


class LochanDatasink(Datasink[bytes | None]):
    """Collects one result for each task: Ray hands over only that of the attempt that finished."""

    def __init__(self, catalog: WorkerCatalog, ticket: bytes) -> None:
        self._catalog, self._ticket = catalog, ticket
        self.results: tuple[bytes, ...] | None = None

    def write(self, blocks: Iterable[Any], ctx: Any) -> bytes | None:
        # An empty block may have no columns, and blocks from pandas may differ in their types.
        tables = [BlockAccessor.for_block(block).to_arrow() for block in blocks]
        tables = [table for table in tables if table.num_rows]
        if not tables:
            return None
        with stream_of(pa.concat_tables(tables, promote_options="permissive")) as rows:
            return _native.job_write(_open(self._catalog), self._ticket, ctx.task_idx, rows)

    def on_write_complete(self, write_result: Any) -> None:
        self.results = tuple(filter(None, write_result.write_returns))


def write(dataset: Dataset, table: Table, options: tuple[str, ...]) -> None:
    job = _native.job_begin(table._handle, options)
    sink = LochanDatasink(WorkerCatalog.of(table), _native.job_ticket(job))
    try:
        dataset.write_datasink(sink)
        if sink.results is None:
            raise RuntimeError("Ray ended the write without its results, so nothing was committed")
        _native.job_commit(job, sink.results)
    except BaseException:
        with contextlib.suppress(OSError):  # the first failure is the one to report
            _native.job_abandon(job)
        raise
