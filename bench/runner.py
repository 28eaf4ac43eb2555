"""Runs cases, each repeat in a new process, and checks their answers."""

import hashlib
import json
import shlex
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bench.data import Dataset
from bench.report import Result
from bench.task import Task
from bench.workloads import Case


class TaskFailed(Exception):
    pass


@dataclass(frozen=True)
class Runner:
    data: Dataset
    folder: Path
    repeats: int | None
    verbose: bool

    def run(self, cases: list[Case]) -> list[Result]:
        """Lets the cases take turns, so that a drift in the machine's speed touches all alike."""
        results = [Result(case) for case in cases]
        for turn in range(self.repeats or max(case.repeats for case in cases)):
            for result in results:
                wanted = turn < (self.repeats or result.case.repeats)
                if wanted and not result.not_run and not result.failure:
                    try:
                        self._add_run(result)
                    except TaskFailed as failure:
                        result.failure = str(failure)
                        result.runs.clear()
        return results

    def _add_run(self, result: Result) -> None:
        case = result.case
        if case.needs and not self._marker(case.needs).exists():
            print(f"  writing the input of {case.step}, {case.label}", file=sys.stderr)
            self._measure(case.needs, check=False)

        run = self._measure(case.task, check=not result.runs)
        if "not_run" in run:
            result.not_run = run["not_run"]
            return
        answer, right = run.pop("answer"), self.data.answers[case.answer]
        if not result.runs and answer != right:
            raise TaskFailed(f"wrong answer: rows and checksum are {answer}, not {right}")
        result.runs.append(run)
        print(f"  {case.step}, {case.label}: {run['wall']:.3f} s", file=sys.stderr)

    def _measure(self, task: Task, check: bool) -> dict[str, Any]:
        command = [sys.executable, "-m", "bench.measure", json.dumps(asdict(task))]
        if self.verbose:
            print(shlex.join(command), file=sys.stderr)
        self._marker(task).unlink(missing_ok=True)
        child = subprocess.run([*command, *["--check"] * check], stdout=subprocess.PIPE, text=True)
        if child.returncode:
            raise TaskFailed(f"its process ended with status {child.returncode}")
        self._marker(task).touch()
        run: dict[str, Any] = json.loads(child.stdout.splitlines()[-1])
        return run

    def _marker(self, task: Task) -> Path:
        """A file that exists while the task's output is whole."""
        return self.folder / f"done-{hashlib.sha256(repr(task).encode()).hexdigest()[:16]}"
