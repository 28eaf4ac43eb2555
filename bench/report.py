"""Prints medians, ratios and floors."""

from dataclasses import dataclass, field
from statistics import median

from bench.workloads import Case, Floor


@dataclass
class Result:
    case: Case
    runs: list[dict[str, float]] = field(default_factory=list)
    not_run: str = ""
    failure: str = ""

    def value(self, measure: str) -> float:
        values = [run[measure] for run in self.runs]
        return max(values) if measure == "rss" else median(values)


def print_rows(rows: list[list[str]]) -> None:
    """Prints a Markdown table of a heading and rows, with two columns of text and then figures."""
    widths = [max(len(row[i]) for row in rows) for i in range(len(rows[0]))]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        cells = [
            cell.ljust(width) if i < 2 else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        print(f"| {' | '.join(cells)} |")


def print_table(results: list[Result]) -> None:
    """Prints a Markdown table. A ratio is a row's wall time over that of the first of its step."""
    rows = [["step", "contender", "runs", "wall s", "ratio", "CPU s", "RSS MiB", "stored MB"]]
    first: dict[str, float] = {}
    for result in results:
        case = result.case
        if not result.runs:
            continue
        wall, stored = result.value("wall"), result.value("stored")
        # A peer's merge gives what lakeio's read does.
        reference = first.setdefault("read" if case.step == "merge" else case.step, wall)
        rows.append(
            [
                case.step,
                case.label,
                str(len(result.runs)),
                f"{wall:.3f}",
                f"{wall / reference:.2f}",
                f"{result.value('cpu'):.2f}",
                f"{result.value('rss') / 2**20:.0f}",
                f"{stored / 1e6:.1f}" if stored else "",
            ]
        )

    print_rows(rows)
    for result in results:
        if result.not_run:
            print(f"not run: {result.case.step}, {result.case.label}: {result.not_run}")
        if result.failure:
            print(f"FAILED: {result.case.step}, {result.case.label}: {result.failure}")


def verdict(held: bool, claim: str) -> str:
    return f"{'held' if held else 'MISSED':12}  {claim}"


def judge(floor: Floor, results: list[Result]) -> str:
    values = {
        result.case.label: result.value(floor.measure)
        for result in results
        if result.case.step == floor.step and result.runs
    }
    if any(label not in values for label in (floor.label, *floor.against)):
        return f"not measured  {floor.claim}"
    ratio = values[floor.label] / min((values[name] for name in floor.against), default=floor.base)
    return verdict(ratio <= floor.limit, f"{floor.claim} = {ratio:.2f}, at most {floor.limit:g}")
