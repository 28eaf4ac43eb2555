"""Runs the metadata workload, and judges its floors."""

import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from bench.metadata.commits import Opener, measure
from bench.metadata.tables import Delta, Iceberg, Lakeio
from bench.places import new_database
from bench.report import print_rows, verdict
from bench.runner import TaskFailed

_SERVER = "LAKEIO_TEST_POSTGRES_URL"
_PEERS: dict[str, tuple[str, Opener]] = {
    "delta-rs": ("deltalake", Delta),
    "PyIceberg": ("pyiceberg", Iceberg),
}
_ON_POSTGRES = "lakeio, PostgreSQL"
_SECONDS = 3
_LEAD_FLOOR, _GROWTH_FLOOR = 3, 2


def _contenders() -> dict[str, Opener]:
    found: dict[str, Opener] = {"lakeio": Lakeio, "lakeio, keyed": partial(Lakeio, keyed=True)}
    if os.environ.get(_SERVER):
        found[_ON_POSTGRES] = Lakeio
    else:
        print(f"not run: {_ON_POSTGRES}: there is no server")
    for label, (package, opener) in _PEERS.items():
        try:
            print(f"{label} is {package} {version(package)}")
            found[label] = opener
        except PackageNotFoundError:
            print(f"not run: {label}: it is not installed")
    return found


def _commit_rates(folder: Path, seconds: float) -> list[str]:
    rows = [["writers", "contender", "commits", "retried", "commits/s", "CPU ms each"]]
    verdicts, contenders = [], _contenders()
    for writers in (1, 16):
        rates = {}
        for label, opener in contenders.items():
            with ExitStack() as stack:
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
                if label == _ON_POSTGRES:
                    opener = partial(Lakeio, catalog=stack.enter_context(new_database()))
                try:
                    run = measure(opener, folder, writers, seconds)
                except Exception as error:
                    raise TaskFailed(f"{label} with {writers} writers: {error!r}") from error
            rates[label] = run["rate"]
            print(f"  {writers} writers, {label}: {run['rate']:.1f} a second", file=sys.stderr)
            figures = run["commits"], run["conflicts"], f"{run['rate']:.1f}"
            cpu = f"{1000 * run['cpu'] / max(run['commits'], 1):.1f}"
            rows.append([str(writers), label, *map(str, figures), cpu])

        claim = f"commits a second from {writers}: lakeio / the faster of {' and '.join(_PEERS)}"
        if rates.keys() >= _PEERS.keys():
            lead = rates["lakeio"] / max(rates[label] for label in _PEERS)
            claim += f" = {lead:.2f}, at least {_LEAD_FLOOR}"
            verdicts.append(verdict(lead >= _LEAD_FLOOR, claim))
        else:
            verdicts.append(f"not measured  {claim}")
    print_rows(rows)
    return verdicts


def _long_history(program: Path, commits: int) -> list[str]:
    """Runs BenchmarkLongHistory, which is in Go since only Go can load such a history."""
    done = subprocess.run(
        [program, "-test.run=^$", "-test.bench=^BenchmarkLongHistory$", "-test.benchtime=200x"],
        env=os.environ | {"LAKEIO_BENCH_COMMITS": str(commits)},
        capture_output=True,
        text=True,
    )
    lines = re.findall(r"^BenchmarkLongHistory/(\w+)/([a-z]+)(.*ns/.*)$", done.stdout, re.M)
    if done.returncode or not lines:
        raise TaskFailed(f"the long history:\n{done.stdout}{done.stderr}")

    large_label = f"{commits * 10:,} files"
    rows = [["step", "catalog", "ms at 1,000 files", f"ms at {large_label}", "ratio"]]
    verdicts = []
    for catalog, step, figures in lines:
        times = {unit: float(ns) / 1e6 for ns, unit in re.findall(r"(\S+) ns/(\w+)", figures)}
        ratio = times["large"] / times["small"]
        rows.append(
            [step, catalog, f"{times['small']:.3f}", f"{times['large']:.3f}", f"{ratio:.2f}"]
        )
        claim = f"{step} on {catalog}: {large_label} / 1,000 = {ratio:.2f}, at most {_GROWTH_FLOOR}"
        verdicts.append(verdict(ratio <= _GROWTH_FLOOR, claim))
    print()
    print_rows(rows)
    return verdicts


def run(cache: Path, scale: float) -> tuple[list[str], bool]:
    """Returns the verdicts on the floors, and whether every answer was right."""
    # The writers inherit the path.
    sys.path.append(str(cache / "peers"))
    folder = cache / f"metadata-{uuid.uuid4().hex}"
    verdicts = []
    try:
        verdicts += _commit_rates(folder, max(0.3, _SECONDS * scale))
        verdicts += _long_history(cache / "native.test", 100 * max(1, round(1000 * scale)))
    except TaskFailed as failure:
        print(f"FAILED: {failure}")
        return verdicts, False
    return verdicts, True
