"""Which tasks are compared, and the floors that lakeio must hold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench.data import Dataset
from bench.places import Places
from bench.task import Task

PEERS = ("polars", "pyarrow", "duckdb")
CONTENDERS = ("lakeio", *PEERS)
ENGINES = ("deduplicate", "aggregation")
MEMORY_LIMIT = 512 << 20

# To keep a whole run short, only what a floor rests on is repeated by default.
_FLOOR_REPEATS = 3


@dataclass(frozen=True)
class Case:
    """A row of the report. Rows of one workload and step are compared with each other."""

    step: str
    label: str
    task: Task
    answer: str  # a key of Dataset.answers
    repeats: int = 1
    needs: Task | None = None  # writes what this task reads


@dataclass(frozen=True)
class Floor:
    """`measure` of a row may be `limit` times the least of the rows `against`, or of `base`."""

    claim: str
    step: str
    label: str
    limit: float
    against: tuple[str, ...] = ()
    measure: str = "wall"
    base: float = 0


def _table_cases(label: str, write: Task, repeats: int) -> Iterator[Case]:
    read = replace(write, operation="read_table", inputs=[])
    yield Case("write", label, write, write.engine, repeats)
    yield Case("read", label, read, write.engine, repeats, needs=write)
    yield Case("compact", label, replace(read, operation="compact_table"), write.engine, 1, write)


def contest(data: Dataset, places: Places) -> Iterator[Case | Floor]:
    """30M rows in 11 commits and 20M out, against plain writes and unmerged reads."""
    for engine in ENGINES:
        label = f"lakeio {engine}"
        warehouse = str(places.folder / engine)
        write = Task("lakeio", "write_table", data.arrow_files, warehouse, engine=engine)
        yield from _table_cases(label, write, _FLOOR_REPEATS)
        yield Floor(f"{engine}: sorted write / PyArrow's plain", "write", label, 1, ("pyarrow",))
        fastest = ("polars unmerged", "pyarrow unmerged")
        yield Floor(f"{engine}: merged read / fastest unmerged", "read", label, 1, fastest)

    for peer in PEERS:
        write = Task(peer, "write", data.arrow_files, str(places.folder / "peer"))
        yield Case("write", peer, write, "unmerged", _FLOOR_REPEATS if peer == "pyarrow" else 1)
        read = Task(peer, "read", data.parquet_files)
        repeats = 1 if peer == "duckdb" else _FLOOR_REPEATS
        yield Case("read", f"{peer} unmerged", read, "unmerged", repeats)
    for peer in ("polars", "duckdb"):
        merge = Task(peer, "merge", data.parquet_files)
        yield Case("merge", f"{peer} aggregation", merge, "aggregation")


def file(data: Dataset, places: Places) -> Iterator[Case | Floor]:
    """The base as one local Parquet file, on one thread. All read PyArrow's snappy file."""
    for contender in CONTENDERS:
        folder = str(places.folder / f"file-{contender}")
        write = Task(contender, "write", data.arrow_files[:1], folder, threads=1)
        read = Task(contender, "read", data.parquet_files[:1], threads=1)
        yield Case("write", contender, write, "base")
        yield Case("read", contender, read, "base")
        if contender == "lakeio":
            own = replace(read, inputs=write.output_files())
            yield Case("read", "lakeio, its own file", own, "base", needs=write)


def far_s3(data: Dataset, places: Places) -> Iterator[Case | Floor]:
    """MinIO behind a proxy that adds 30 ms to a request and caps a connection at 80 MB/s."""
    write = Task(
        "lakeio",
        "write_table",
        data.arrow_files,
        f"{places.s3_prefix}/lake",
        endpoint=places.far,
        catalog=f"sqlite://{places.folder}/{Path(places.s3_prefix).name}.db",
        engine="deduplicate",
    )
    yield Case("write", "lakeio contest, far", write, write.engine)
    for name, endpoint in (("far", places.far), ("near", places.near)):
        read = replace(write, operation="read_table", inputs=[], endpoint=endpoint)
        yield Case("read", f"lakeio contest, {name}", read, write.engine, _FLOOR_REPEATS, write)
    near = ("lakeio contest, near",)
    yield Floor("contest read: far / near", "read", "lakeio contest, far", 1.5, near)

    base = data.arrow_files[:1]
    writes = {
        name: Task(name, "write", base, f"{places.s3_prefix}/{name}", endpoint=places.far)
        for name in CONTENDERS
    }
    for name, write in writes.items():
        read = Task(name, "read", writes["pyarrow"].output_files(), endpoint=places.far)
        yield Case("write-file", name, write, "base")
        yield Case("read-file", name, read, "base", needs=writes["pyarrow"])


def streaming(data: Dataset, places: Places) -> Iterator[Case | Floor]:
    """The contest with sums, fed and read in batches under a memory limit of 512 MiB."""
    write = Task(
        "lakeio",
        "write_table",
        data.arrow_files,
        str(places.folder / "streaming"),
        engine="aggregation",
        memory_limit=f"{MEMORY_LIMIT >> 20} MiB",
    )
    for case in _table_cases("lakeio", write, repeats=1):
        yield case
        claim = f"{case.step}: peak RSS / the limit"
        yield Floor(claim, case.step, case.label, 1.5, measure="rss", base=MEMORY_LIMIT)


WORKLOADS = {"contest": contest, "file": file, "far-s3": far_s3, "streaming": streaming}
STEPS = ("write", "read", "merge", "compact", "write-file", "read-file")
