"""Runs the soak: loads the tables, starts the service and the writer, and samples them."""

import json
import multiprocessing
import os
import random
import re
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, MutableSequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import cast

import lakeio
from bench.places import CACHE, new_database
from bench.soak import report
from bench.soak.rows import SCHEMA, TABLES, Stream
from bench.soak.sampler import Sampler
from bench.soak.setting import Setting
from bench.soak.writer import write
from bench.task import filesystem, without_scheme

_PROGRAM = str(CACHE / "lakeio")
_SECONDS = 3600
_KEYS = 1_000_000
# The gap between samples varies, so that they do not fall into step with compaction.
_GAP_SECONDS = 3, 7
_STOP_SECONDS = 60


def _load(setting: Setting, lake: lakeio.Lake, stream: Stream) -> None:
    retained = f"{setting.retained_seconds} s"
    shared = {
        "write-only": "true",
        "snapshot.time-retained": retained,
        "staged.time-retained": retained,
    }
    for name, options in TABLES.items():
        table = lake.create_table(name, SCHEMA, primary_key="id", options=shared | options)
        table.write(stream.rows(0))


def _environment(setting: Setting) -> dict[str, str]:
    """Names the lake for the command, with no secret on its command line."""
    options = {
        f"LAKEIO_OPTION_{re.sub('[.-]', '_', name).upper()}": value
        for name, value in setting.lake_options().items()
    }
    lake = {"LAKEIO_WAREHOUSE": setting.warehouse, "LAKEIO_CATALOG": setting.catalog}
    return os.environ | options | lake


@contextmanager
def _service(setting: Setting) -> Iterator[subprocess.Popen[bytes]]:
    command = [_PROGRAM, "serve", "--listen=127.0.0.1:0", "--log-format=json"]
    command += [f"--expire-every={setting.retained_seconds // 6}s"]
    command += [f"--vacuum-every={setting.retained_seconds}s"]
    with (
        setting.journal.with_suffix(".log").open("w") as log,
        subprocess.Popen(command, env=_environment(setting), stdout=log, stderr=log) as service,
    ):
        try:
            yield service
        finally:
            service.terminate()
            with suppress(subprocess.TimeoutExpired):
                service.wait(_STOP_SECONDS)
            service.kill()


def _watch(
    setting: Setting, sampler: Sampler, service: subprocess.Popen[bytes], writer: BaseProcess
) -> None:
    assert writer.pid
    gaps, windows_told = random.Random(0), 0
    due = gaps.uniform(*_GAP_SECONDS)
    while due < setting.seconds - 1:
        time.sleep(max(0, due - setting.elapsed()))
        if service.poll() is not None or not writer.is_alive():
            setting.record(failure="the service or the writer ended early")
            return
        sampler.sample({"service": service.pid, "writer": writer.pid})
        due = max(due + gaps.uniform(*_GAP_SECONDS), setting.elapsed())
        if (windows := int(setting.elapsed() * report.WINDOWS / setting.seconds)) > windows_told:
            windows_told = windows
            print(f"  {windows} of {report.WINDOWS} windows are done", file=sys.stderr)
    writer.join(_STOP_SECONDS)
    if writer.exitcode != 0:
        setting.record(failure=f"the writer's exit code is {writer.exitcode}")
    sampler.sample({})


def _soak(setting: Setting, lake: lakeio.Lake) -> None:
    stream = Stream(setting.keys)
    print(f"{setting.seconds:,} s of {stream.commit_rows:,}-row commits on {stream.keys:,} keys")
    print(f"The samples go to {setting.journal}, and the service's log beside it\n", flush=True)
    _load(setting, lake, stream)
    context = multiprocessing.get_context("spawn")
    acknowledged = cast(MutableSequence[int], context.RawArray("q", len(TABLES)))
    with _service(setting) as service:
        # The writer needs a moment to start.
        setting = replace(setting, began=time.monotonic() + 3)
        writer = context.Process(target=write, args=(setting, acknowledged), daemon=True)
        writer.start()
        try:
            _watch(setting, Sampler(setting, lake, stream, acknowledged), service, writer)
        finally:
            writer.kill()
    check = subprocess.run(
        [_PROGRAM, "check"], env=_environment(setting), capture_output=True, text=True
    )
    if check.returncode:
        setting.record(failure=f"lakeio check: {check.stdout}{check.stderr}")


def _print_warnings(log: Path) -> None:
    warnings = [
        line
        for line in log.read_text().splitlines()
        if '"level":"WARN"' in line or '"level":"ERROR"' in line
    ]
    print(f"The service logged {len(warnings)} warnings or errors", *warnings[:3], sep="\n")


def run(cache: Path, scale: float) -> tuple[list[str], bool]:
    """Returns the verdicts on the floors, and whether every answer was right."""
    if not all(map(os.environ.get, ("LAKEIO_TEST_S3_ENDPOINT", "LAKEIO_TEST_POSTGRES_URL"))):
        print("not run: it needs both S3 and PostgreSQL")
        return [], True
    seconds = max(report.WINDOWS, round(_SECONDS * scale))
    journal = cache / f"soak-{time.strftime('%F-%H%M%S')}.jsonl"
    cache.mkdir(parents=True, exist_ok=True)
    journal.write_text(json.dumps({"seconds": seconds, "keys": _KEYS}) + "\n")
    warehouse = f"s3://{os.environ['LAKEIO_TEST_S3_BUCKET']}/bench-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        setting = Setting(warehouse, stack.enter_context(new_database()), _KEYS, seconds, journal)
        lake = setting.connect()
        stack.callback(filesystem(setting.endpoint).delete_dir_contents, without_scheme(warehouse))
        with lake:
            _soak(setting, lake)
        windows = report.Windows(journal)
        report.print_windows(windows)
        _print_warnings(journal.with_suffix(".log"))
    return report.judge(windows), not windows.failures
