"""Measures another process, with all its threads, through /proc."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from bench.measure import memory

Figures = dict[str, float]


def cpu_seconds(process: Path) -> float:
    # The fields follow the program's name, which may hold spaces.
    fields = (process / "stat").read_text().rpartition(") ")[2].split()
    user, system = fields[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(pid: int, work: Callable[[], object]) -> Figures:
    """RSS is the peak of the whole process, since a JVM keeps the heap of its warm-up."""
    process = Path(f"/proc/{pid}")
    # What earlier work left unwritten must not slow this one's disk.
    os.sync()
    (process / "clear_refs").write_text("5")  # resets the peak of RSS
    wall, cpu = time.perf_counter(), cpu_seconds(process)
    work()
    wall, cpu = time.perf_counter() - wall, cpu_seconds(process) - cpu
    return {"wall": wall, "cpu": cpu, "rss": memory("VmHWM", process)}
