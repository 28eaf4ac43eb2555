"""Counts the commits that some processes make to one table in a given time."""

import itertools
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Barrier

import numpy as np
import pyarrow as pa

from bench.metadata.tables import SCHEMA, Table
from bench.runner import TaskFailed

Opener = Callable[[Path, bool], Table]

_ROWS = 100
_START_SECONDS = 120


@dataclass(frozen=True)
class Tally:
    ids: list[int]
    conflicts: int
    began: float
    ended: float
    cpu: float


def _rows(ids: range) -> pa.Table:
    numbers = np.array(ids)
    return pa.table([numbers, pa.array(numbers).cast(pa.string()), numbers / 4], schema=SCHEMA)


def _write(opener: Opener, folder: Path, ids: range, start: Barrier, seconds: float) -> Tally:
    try:
        table = opener(folder, False)
        # The first commit loads code, so it is not timed.
        while not table.append(_rows(ids[:_ROWS])):
            pass
    except BaseException:
        start.abort()
        raise
    start.wait(_START_SECONDS)

    began, cpu = time.monotonic(), time.process_time()
    done, conflicts = _ROWS, 0
    while time.monotonic() < began + seconds:
        if table.append(_rows(ids[done : done + _ROWS])):
            done += _ROWS
        else:
            conflicts += 1
    # The upkeep that the commits started is part of their cost.
    table.close()
    return Tally(list(ids[:done]), conflicts, began, time.monotonic(), time.process_time() - cpu)


def _read_ids(opener: Opener, folder: Path) -> list[int]:
    return sorted(opener(folder, False).read()["id"].to_pylist())


def _create(opener: Opener, folder: Path) -> None:
    opener(folder, True).close()


def measure(opener: Opener, folder: Path, writers: int, seconds: float) -> dict[str, float]:
    folder.mkdir(parents=True)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(writers, context) as pool:
        pool.submit(_create, opener, folder).result()
        os.sync()
        start = manager.Barrier(writers)
        jobs = [
            pool.submit(_write, opener, folder, range(i, 2**40, writers), start, seconds)
            for i in range(writers)
        ]
        tallies = [job.result() for job in jobs]
        found = pool.submit(_read_ids, opener, folder).result()

    written = sorted(itertools.chain.from_iterable(tally.ids for tally in tallies))
    if found != written:
        raise TaskFailed(f"its {len(found)} rows are not the {len(written)} that were committed")
    commits = len(written) // _ROWS - writers
    wall = max(tally.ended for tally in tallies) - min(tally.began for tally in tallies)
    return {
        "commits": commits,
        "conflicts": sum(tally.conflicts for tally in tallies),
        "rate": commits / wall,
        "cpu": sum(tally.cpu for tally in tallies),
    }
