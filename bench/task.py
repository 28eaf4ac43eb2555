"""What one measured process is asked to do, and the storage that every contender shares."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from bench.warm import resident

REGION = "us-east-1"


@dataclass(frozen=True)
class Task:
    contender: str
    operation: str  # a function of the contender's module, from a Task to a Work
    inputs: list[str] = field(default_factory=list)
    output: str = ""  # a folder or a warehouse, local or on S3
    endpoint: str = ""  # set for S3
    catalog: str = ""
    engine: str = ""
    key: list[str] = field(default_factory=lambda: ["uuid"])
    threads: int = 0  # 0 leaves the contender's default
    memory_limit: str = ""  # if set, rows are streamed in and out
    rehearsal: list[str] = field(default_factory=list)  # tiny commits, to write and read first

    def output_files(self) -> list[str]:
        return [f"{self.output}/{number:02}.parquet" for number in range(len(self.inputs))]


@dataclass(frozen=True)
class Work:
    """Only `run` is timed. From its result, `answer` gives the rows to be checked, and `figures`
    any that replace the measured ones.
    """

    run: Callable[[], Any]
    answer: Callable[[Any], Iterable[Any]] = lambda result: [result]
    stored_bytes: Callable[[], int] = lambda: 0
    figures: Callable[[Any], dict[str, float]] = lambda _: {}


class NotRun(Exception):
    """The contender cannot do this on this machine."""


class TaskFailed(Exception):
    """The contender gave a wrong answer, or none."""


def s3_keys() -> tuple[str, str]:
    return os.environ["LAKEIO_TEST_S3_ACCESS_KEY"], os.environ["LAKEIO_TEST_S3_SECRET_KEY"]


def filesystem(endpoint: str) -> pa.fs.FileSystem:
    if not endpoint:
        return pa.fs.LocalFileSystem()
    access, secret = s3_keys()
    return pa.fs.S3FileSystem(
        endpoint_override=endpoint, access_key=access, secret_key=secret, region=REGION
    )


def without_scheme(uri: str) -> str:
    return uri.removeprefix("s3://")


def load(path: str) -> pa.Table:
    """Maps an Arrow file with all its pages resident, which is quicker than to copy it."""
    return pa.ipc.open_file(pa.py_buffer(resident(Path(path)))).read_all()


def stream(path: str) -> pa.RecordBatchReader:
    """Reads an Arrow file a batch at a time, so that it is never resident."""
    file = pa.ipc.open_file(pa.OSFile(path))
    batches = (file.get_batch(i) for i in range(file.num_record_batches))
    return pa.RecordBatchReader.from_batches(file.schema, batches)


def empty_output(task: Task) -> None:
    if not task.endpoint:
        shutil.rmtree(task.output, ignore_errors=True)
        Path(task.output).mkdir(parents=True)


def folder_bytes(folder: str) -> int:
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def linked_copy(task: Task) -> Task:
    """The task on a copy of its table, so that a compaction leaves the runs for the next repeat."""

    def link_or_copy(source: str, target: str) -> None:
        if source.endswith(".parquet"):
            Path(target).hardlink_to(source)
        else:
            shutil.copy(source, target)

    copy = Path(task.output).with_name("compacted")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(task.output, copy, copy_function=link_or_copy)
    return replace(task, output=str(copy))


def file_writing(task: Task, sources: list[Any], write: Callable[[Any, str], object]) -> Work:
    """The work of writing each source to a Parquet file, which PyArrow then reads back."""
    empty_output(task)
    paths = [without_scheme(uri) for uri in task.output_files()]
    # Checking goes round the proxy.
    files = filesystem(task.endpoint and os.environ["LAKEIO_TEST_S3_ENDPOINT"])

    def run() -> None:
        for source, uri in zip(sources, task.output_files(), strict=True):
            write(source, uri)

    def answer(_: None) -> Iterator[pa.Table]:
        pa.set_cpu_count(os.cpu_count())
        return (pq.read_table(path, filesystem=files) for path in paths)

    return Work(run, answer, lambda: sum(info.size for info in files.get_file_info(paths)))
