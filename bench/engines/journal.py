"""Saves each checked result as it comes, and reports the latest of every step and contender."""

import json
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from bench.engines.meter import Figures
from bench.report import print_rows
from bench.runner import TaskFailed
from bench.task import NotRun


@dataclass(frozen=True)
class Choices:
    """What the command line asked for."""

    scale: float
    repeats: int | None
    contenders: Sequence[str]
    steps: Sequence[str]
    engines: Sequence[str]
    warm_up: bool
    checkpoint_seconds: float


def check(answer: object, right: object) -> None:
    if answer != right:
        raise TaskFailed(f"wrong answer: rows and checksum are {answer}, not {right}")


class Journal:
    """A file of JSON lines for one workload at one size, which only grows."""

    def __init__(self, path: Path) -> None:
        self.all_right = True
        self._path = path
        self._run = time.strftime("%F %T")
        self._notes: list[str] = []
        self._latest: dict[tuple[str, str], list[dict[str, Any]]] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        for line in path.read_text().splitlines():
            self._remember(json.loads(line))

    def add(self, step: str, contender: str, figures: Figures) -> None:
        self._save({"run": self._run, "step": step, "contender": contender, **figures})
        times = f"{figures['wall']:.2f} s, {figures['cpu']:.2f} s of CPU"
        print(f"  {step}, {contender}: {times}", file=sys.stderr)

    @contextmanager
    def attempt(self, contender: str, steps: Sequence[str]) -> Iterator[None]:
        """Lets the others go on if this one cannot. A failure voids older results of the steps."""
        try:
            yield
        except NotRun as reason:
            self._notes.append(f"not run: {contender}: {reason}")
        except Exception as error:
            if not isinstance(error, TaskFailed):
                traceback.print_exc()
            self.all_right = False
            cause = str(error).partition("\n")[0]
            self._notes.append(f"FAILED: {', '.join(steps)}, {contender}: {cause}")
            print(f"  {self._notes[-1]}", file=sys.stderr)
            for step in steps:
                runs = self._latest.get((step, contender))
                if runs and runs[0]["run"] != self._run:
                    self._save({"step": step, "contender": contender, "void": True})

    def value(self, step: str, contender: str, measure: str) -> float | None:
        values = [run[measure] for run in self._latest.get((step, contender), []) if measure in run]
        if not values:
            return None
        return float(max(values) if measure == "rss" else median(values))

    def print(
        self,
        steps: Sequence[str],
        contenders: Sequence[str],
        ratio_of: str = "wall",
        extras: Sequence[str] = (),
    ) -> None:
        """Prints a Markdown table. A ratio is to the first contender's figure."""
        heading = ["step", "contender", "runs", "wall s", "CPU s", f"{ratio_of} ratio", "RSS MiB"]
        rows = [[*heading, "stored MB", *extras]]
        earlier: dict[str, set[str]] = {}
        for step in steps:
            for contender in contenders:
                if runs := self._latest.get((step, contender)):
                    first = self.value(step, contenders[0], ratio_of)
                    cells = [
                        self._cell(step, contender, "wall", 1, 2),
                        self._cell(step, contender, "cpu", 1, 2),
                        self._cell(step, contender, ratio_of, first, 2),
                        self._cell(step, contender, "rss", 2**20, 0),
                        self._cell(step, contender, "stored", 1e6, 1),
                        *(self._cell(step, contender, extra, 1, 0) for extra in extras),
                    ]
                    rows.append([step, contender, str(len(runs)), *cells])
                    if runs[0]["run"] != self._run:
                        earlier.setdefault(f"{runs[0]['run']}: {contender}", set()).add(step)
        print_rows(rows)
        for run, its_steps in earlier.items():
            print(f"from the run of {run}: {', '.join(s for s in steps if s in its_steps)}")
        print(*self._notes, f"The results are in {self._path}", sep="\n")

    def lead(self, step: str, peers: Sequence[str], floor: float, measure: str = "wall") -> str:
        """Judges by how many times lakeio beats the best of the peers that ran."""
        ours = self.value(step, "lakeio", measure)
        theirs = {peer: value for peer in peers if (value := self.value(step, peer, measure))}
        if not ours or not theirs:
            return f"not measured  {step}: {measure} time of {' or '.join(peers)} / lakeio's"
        best = min(theirs, key=theirs.__getitem__)
        lead = theirs[best] / ours
        claim = f"{step}: {measure} time of {best} / lakeio's = {lead:.2f}, at least {floor:g}"
        return f"{'held' if lead >= floor else 'MISSED':12}  {claim}"

    def _cell(
        self, step: str, contender: str, measure: str, unit: float | None, digits: int
    ) -> str:
        value = self.value(step, contender, measure)
        return "" if value is None or not unit else f"{value / unit:,.{digits}f}"

    def _save(self, result: dict[str, Any]) -> None:
        with self._path.open("a") as file:
            print(json.dumps(result), file=file)
        self._remember(result)

    def _remember(self, result: dict[str, Any]) -> None:
        runs = self._latest.setdefault((result["step"], result["contender"]), [])
        if "void" in result or (runs and runs[0]["run"] != result["run"]):
            runs.clear()
        if "void" not in result:
            runs.append(result)
