"""Brings the machine to the same state before every timed part."""

import mmap
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from weakref import WeakSet

import numpy as np

from bench.machine import CORES, machine_memory

_MAPPINGS: WeakSet[mmap.mmap] = WeakSet()


def _touch(mapped: mmap.mmap) -> None:
    """Reads a byte of each page. A virtual machine's host may have put even a mapped one away."""
    np.frombuffer(mapped, np.uint8)[:: mmap.PAGESIZE].max()


def resident(path: Path) -> mmap.mmap:
    """Maps a file with all its pages in memory."""
    with path.open("rb") as file:
        flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
        mapped = mmap.mmap(file.fileno(), 0, flags=flags, prot=mmap.PROT_READ)
    _touch(mapped)
    _MAPPINGS.add(mapped)
    return mapped


def cache_files(paths: Iterable[Path]) -> None:
    """Reads into the page cache whatever is not there.

    It also maps again what the kernel has taken from a loaded input, which would otherwise count
    as memory that the contender added.
    """
    for path in paths:
        if path.is_file() and path.stat().st_size:
            resident(path)
    for mapped in _MAPPINGS:
        _touch(mapped)


def forget_files(paths: Iterable[Path]) -> None:
    """Drops files from the page cache. One peer's table, with its old versions, can fill that."""
    os.sync()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def back_free_memory(size: int) -> None:
    """Touches free memory, and frees it again.

    A virtual machine may give its free pages back to its host, after which their next touch costs
    several times a usual page fault. The kernel hands out the pages that were freed last first, so
    what runs next gets backed ones, and still pays for its own faults. Where the page cache is
    full, this also makes room, so that the contender need not.
    """
    size = min(size, machine_memory("MemAvailable") * 3 // 4)
    if size <= 0:
        return
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as memory:
        with suppress(OSError):  # a kernel without huge pages is only slower at this
            memory.madvise(mmap.MADV_HUGEPAGE)
        with ThreadPoolExecutor(CORES) as pool:
            pages = np.frombuffer(memory, np.uint8)[:: mmap.PAGESIZE]
            list(pool.map(lambda part: part.fill(1), np.array_split(pages, CORES)))
        del pages
