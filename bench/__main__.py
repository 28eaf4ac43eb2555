"""Runs lakeio and its peers in turn on the same data, and prints how they compare."""

import argparse
import os
import platform
import shutil
import sys
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import metadata, soak
from bench.data import dataset
from bench.engines import spark_contest, spark_file, stream, tpch
from bench.engines.journal import Choices
from bench.metadata import workload as metadata_workload
from bench.places import CACHE, Places, s3_places
from bench.report import judge, print_table
from bench.runner import Runner
from bench.soak import workload as soak_workload
from bench.workloads import CONTENDERS, ENGINES, PEERS, STEPS, WORKLOADS, Case, Floor

_IN_ENGINES = {
    "stream": stream,
    "spark-file": spark_file,
    "spark-contest": spark_contest,
    "tpch": tpch,
}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./build.sh bench", description=__doc__)

    def add_subset(name: str, choices: tuple[str, ...]) -> None:
        def parse(text: str) -> list[str]:
            if not set(text.split(",")) <= set(choices):
                raise argparse.ArgumentTypeError(f"choose among {','.join(choices)}")
            return text.split(",")

        parser.add_argument(name, type=parse, default=choices, help=f"of {','.join(choices)}")

    names = [*WORKLOADS, "metadata", *_IN_ENGINES, "soak"]
    in_engines = [name for workload in _IN_ENGINES.values() for name in workload.CONTENDERS]
    parser.add_argument(
        "name", nargs="?", choices=names, help="by default all but soak, which takes an hour"
    )
    parser.add_argument("--scale", type=float, default=1, help="1 is a workload's full size")
    parser.add_argument("--repeats", type=int, help="by default 3 where a floor needs it, else 1")
    add_subset("--contenders", tuple(dict.fromkeys([*CONTENDERS, *in_engines])))
    add_subset("--steps", STEPS)
    add_subset("--engines", ENGINES)
    parser.add_argument("--keep", action="store_true", help="reuse and keep the local tables")
    parser.add_argument("--verbose", action="store_true", help="print each process's command")
    parser.add_argument("--cold", action="store_true", help="skip the JVMs' warm-up")
    parser.add_argument("--checkpoint-seconds", type=float, default=10, help="of stream")
    arguments = parser.parse_args()
    if not 0.1 <= arguments.checkpoint_seconds <= 600:
        parser.error("--checkpoint-seconds must be from 0.1 to 600")
    if not 0 < arguments.scale <= 5 or (arguments.repeats is not None and arguments.repeats < 1):
        parser.error("--scale must be above 0 and at most 5, and --repeats at least 1")
    return arguments


def _is_chosen(case: Case, arguments: argparse.Namespace) -> bool:
    return (
        case.task.contender in arguments.contenders
        and case.step in arguments.steps
        and (case.answer not in ENGINES or case.answer in arguments.engines)
    )


def _run_workload(
    name: str, runner: Runner, arguments: argparse.Namespace
) -> tuple[list[str], bool]:
    """Returns the verdicts on the workload's floors, and whether every answer was right."""
    workload = WORKLOADS[name]
    print(f"\n## {name}\n\n{workload.__doc__}\n", flush=True)
    with ExitStack() as stack:
        places = Places(runner.folder)
        if name == "far-s3":
            if not os.environ.get("LAKEIO_TEST_S3_ENDPOINT"):
                print("not run: there is no S3 server")
                return [], True
            places = stack.enter_context(s3_places(runner.folder))
        plan = list(workload(runner.data, places))
        cases = [item for item in plan if isinstance(item, Case) and _is_chosen(item, arguments)]
        if not cases:
            print("not run: nothing in it was chosen")
            return [], True
        results = runner.run(sorted(cases, key=lambda case: STEPS.index(case.step)))

    print_table(results)
    verdicts = [f"{name:10} {judge(item, results)}" for item in plan if isinstance(item, Floor)]
    return verdicts, not any(result.failure for result in results)


def _run_row_workloads(arguments: argparse.Namespace) -> tuple[list[str], bool]:
    data = dataset(CACHE, arguments.scale)
    rows = data.answers["unmerged"][0]
    size = sum(Path(path).stat().st_size for path in data.parquet_files)
    print(f"{rows:,} rows, {size / rows:.0f} bytes each as PyArrow's snappy Parquet")
    print(f"{len(os.sched_getaffinity(0))} {platform.machine()} cores; ", end="")
    print(", ".join(f"{peer} {version(peer)}" for peer in PEERS))
    print("Times are medians. RSS is the highest peak, above the process with its input loaded.")

    folder = CACHE / f"work-{arguments.scale:g}"
    runner = Runner(data, folder, arguments.repeats, arguments.verbose)
    verdicts, all_right = [], True
    for name in [arguments.name] if arguments.name else WORKLOADS:
        if not arguments.keep:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        floors, right = _run_workload(name, runner, arguments)
        verdicts += floors
        all_right &= right
    if not arguments.keep:
        shutil.rmtree(folder)
    return verdicts, all_right


def _run_in_engine(name: str, arguments: argparse.Namespace) -> tuple[list[str], bool]:
    workload = _IN_ENGINES[name]
    print(f"\n## {name}\n\n{workload.__doc__}\n", flush=True)
    if not set(workload.CONTENDERS) & set(arguments.contenders):
        print("not run: nothing in it was chosen")
        return [], True
    choices = Choices(
        scale=arguments.scale,
        repeats=arguments.repeats,
        contenders=arguments.contenders,
        steps=arguments.steps,
        engines=arguments.engines,
        warm_up=not arguments.cold,
        checkpoint_seconds=arguments.checkpoint_seconds,
    )
    CACHE.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f"work-{name}-", dir=CACHE) as folder:
        floors, right = workload.run(choices, Path(folder))
    return [f"{name:10} {floor}" for floor in floors], right


def main() -> int:
    arguments = _parse_arguments()
    started = time.monotonic()
    verdicts, all_right = (
        _run_row_workloads(arguments) if arguments.name in (None, *WORKLOADS) else ([], True)
    )
    if arguments.name in (None, "metadata"):
        print(f"\n## metadata\n\n{metadata.__doc__}\n", flush=True)
        floors, right = metadata_workload.run(CACHE, arguments.scale)
        verdicts += [f"{'metadata':10} {floor}" for floor in floors]
        all_right &= right
    for name in _IN_ENGINES:
        if arguments.name in (None, name):
            floors, right = _run_in_engine(name, arguments)
            verdicts += floors
            all_right &= right
    if arguments.name == "soak":
        print(f"\n## soak\n\n{soak.__doc__}\n", flush=True)
        floors, all_right = soak_workload.run(CACHE, arguments.scale)
        verdicts += [f"{'soak':10} {floor}" for floor in floors]

    if verdicts:
        caveat = "" if arguments.scale == 1 else ", which are meant for --scale 1"
        print(f"\n## Floors{caveat}\n", *verdicts, sep="\n")
    outcome = "Every answer was right" if all_right else "Some tasks FAILED"
    print(f"\n{outcome}. The run took {time.monotonic() - started:.0f} s.")
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
