"""Prints a soak's journal by window, and judges whether its figures stayed flat.

Usage: python -m bench.soak.report JOURNAL
"""

import json
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

from bench.report import print_rows, verdict
from bench.soak.rows import TABLES

# The first window is the warm-up. A figure is flat if the last window's is at most so many times
# the second's.
WINDOWS = 6
_GROWTH_LIMIT = 1.25
_PACE = 0.99  # the share of its commits that each window must have

_MIB = 2**20


@dataclass(frozen=True)
class _Figure:
    label: str
    field: str
    summary: str
    unit: float = 1
    digits: int = 0
    judged: bool = False


_SUMMARIES: dict[str, Callable[[list[float]], float]] = {
    "count": len,
    "mean": mean,
    "median": median,
    "99th percentile": lambda values: float(np.percentile(values, 99)),
    "highest": max,
    "sum": sum,
    "rise": lambda values: values[-1] - values[0],
    "last": lambda values: values[-1],
}
_FIGURES = [
    _Figure("runs per bucket", "runs", "mean", digits=1, judged=True),
    _Figure("runs per bucket", "most_runs", "highest"),
    *(
        _Figure(f"read of {table}, ms", f"{table}_read_seconds", "median", 1e-3, judged=True)
        for table in TABLES
    ),
    _Figure("CPU of a read, ms", "read_cpu", "median", 1e-3),
    _Figure("commits", "commit_seconds", "count"),
    _Figure("commit, ms", "commit_seconds", "median", 1e-3),
    _Figure("commit, ms", "commit_seconds", "99th percentile", 1e-3),
    _Figure("service RSS, MiB", "service_rss", "mean", _MIB, judged=True),
    _Figure("service RSS, MiB", "service_peak", "highest", _MIB),
    _Figure("service CPU, s", "service_cpu", "rise", digits=1),
    _Figure("service descriptors", "service_descriptors", "median"),
    _Figure("writer RSS, MiB", "writer_rss", "mean", _MIB, judged=True),
    _Figure("writer RSS, MiB", "writer_peak", "highest", _MIB),
    _Figure("files stored", "stored_files", "mean", judged=True),
    _Figure("MB stored", "stored_bytes", "mean", 1e6, judged=True),
    _Figure("MB committed", "written_bytes", "sum", 1e6),
    _Figure("MB from compaction", "compacted_bytes", "sum", 1e6),
    _Figure("snapshots kept", "snapshots", "mean"),
    _Figure("snapshots expired", "expired", "rise"),
    _Figure("writes vacuumed", "given_up", "rise"),
    _Figure("catalog, MB", "catalog_bytes", "last", 1e6, 1),
]


class Windows:
    """A journal's lines, in equal spans of time."""

    def __init__(self, journal: Path) -> None:
        heading, *lines = map(json.loads, journal.read_text().splitlines())
        self.seconds: float = heading["seconds"] / WINDOWS
        self.failures = Counter(line["failure"] for line in lines if "failure" in line)
        self._lines: list[list[dict[str, Any]]] = [[] for _ in range(WINDOWS)]
        for line in lines:
            self._lines[min(int(line["at"] / self.seconds), WINDOWS - 1)].append(line)

    def of(self, field: str, summary: str) -> list[float]:
        """Returns a figure for each window, which is NaN where there is no sample."""
        values = [[line[field] for line in lines if field in line] for lines in self._lines]
        return [_SUMMARIES[summary](some) if some else np.nan for some in values]


def _cells(values: list[float], digits: int) -> list[str]:
    return ["" if np.isnan(value) else f"{value:,.{digits}f}" for value in values]


def print_windows(windows: Windows) -> None:
    minutes = windows.seconds / 60
    spans = [f"{i * minutes:.3g}-{(i + 1) * minutes:.3g}" for i in range(WINDOWS)]
    rows = [["minutes", "", *spans]]
    for figure in _FIGURES:
        values = [value / figure.unit for value in windows.of(figure.field, figure.summary)]
        rows.append([figure.label, figure.summary, *_cells(values, figure.digits)])
    written, compacted = windows.of("written_bytes", "sum"), windows.of("compacted_bytes", "sum")
    ratios = [
        1 + more / own if own else np.nan for own, more in zip(written, compacted, strict=True)
    ]
    rows.append(["write amplification", "", *_cells(ratios, 1)])
    print_rows(rows)
    for failure, count in windows.failures.most_common(10):
        print(f"FAILED {count} times: {failure}")


def judge(windows: Windows) -> list[str]:
    """A comparison with NaN is false, so a floor without its samples is missed."""
    verdicts = []
    for figure in _FIGURES:
        if figure.judged:
            _, first, *_, last = windows.of(figure.field, figure.summary)
            claim = f"{figure.label}: last window / second = {last / first:.2f}"
            held = last <= _GROWTH_LIMIT * first
            verdicts.append(verdict(held, f"{claim}, at most {_GROWTH_LIMIT}"))
    pace = np.min(windows.of("commit_seconds", "count")[1:]) / (len(TABLES) * windows.seconds)
    claim = f"commits a second to each table, in the slowest window = {pace:.2f}, at least {_PACE}"
    verdicts.append(verdict(pace >= _PACE, claim))
    for field, chore in (("expired", "expiry"), ("given_up", "vacuum")):
        worked = all(rise > 0 for rise in windows.of(field, "rise")[1:])
        verdicts.append(verdict(worked, f"{chore} had work in every window after the first"))
    return verdicts


if __name__ == "__main__":
    saved = Windows(Path(sys.argv[1]))
    print_windows(saved)
    print("", *judge(saved), sep="\n")
