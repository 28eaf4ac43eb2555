"""Runs one task in this process, and prints what it cost as JSON.

Usage: python -m bench.measure TASK_JSON [--check]
"""

import importlib
import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

from bench.checksum import checksum
from bench.task import NotRun, Task


def memory(field: str, process: Path = Path("/proc/self")) -> int:
    found = re.search(rf"^{field}:\s+(\d+) kB", (process / "status").read_text(), re.M)
    assert found
    return int(found[1]) * 1024


def measure(task: Task, check: bool) -> dict[str, Any]:
    if task.threads:
        os.environ["POLARS_MAX_THREADS"] = str(task.threads)
    contender = importlib.import_module(f"bench.contenders.with_{task.contender}")
    try:
        work = getattr(contender, task.operation)(task)
    except NotRun as reason:
        return {"not_run": str(reason)}

    # What an earlier task left unwritten must not slow this one's disk.
    os.sync()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak of RSS
    idle = memory("VmRSS")
    wall, cpu = time.perf_counter(), time.process_time()
    result = work.run()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu

    return {
        "wall": wall,
        "cpu": cpu,
        "rss": memory("VmHWM") - idle,
        "stored": work.stored_bytes(),
        "answer": checksum(work.answer(result)) if check else None,
    }


if __name__ == "__main__":
    print(json.dumps(measure(Task(**json.loads(sys.argv[1])), "--check" in sys.argv[2:])))
