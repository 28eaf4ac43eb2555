"""The benchmark's checks notice wrong answers, and its verdicts follow the figures."""

import dataclasses
import json

import polars as pl
import pyarrow as pa
import pytest

import lakeio
from bench.checksum import checksum
from bench.data import dataset
from bench.report import Result, judge
from bench.runner import Runner, TaskFailed
from bench.soak import report as soak_report
from bench.soak.rows import SCHEMA, TABLES, Model, Stream
from bench.task import Task
from bench.workloads import Case, Floor, Places, contest
from rows import ROOT


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return dataset(tmp_path_factory.mktemp("bench"), scale=0.0005)


def test_the_checksum_sees_values_but_not_order_or_layout():
    rows = pa.table({"uuid": ["a", "b"], "name": ["x", None], "requests": [1, 2]})
    assert checksum([rows]) == checksum(
        [rows[1:], pl.DataFrame(rows[:1]).select(reversed(rows.column_names))]
    )
    for names in ([None, "x"], ["x", ""]):
        assert checksum([rows.set_column(1, "name", [names])]) != checksum([rows])


def test_lakeio_s_answers_are_right_and_a_wrong_one_fails(data, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{ROOT / 'python'}")
    assert (data.answers["unmerged"][0], data.answers["aggregation"][0]) == (15_000, 10_000)
    reads = [
        case
        for case in contest(data, Places(tmp_path))
        if isinstance(case, Case) and (case.step, case.task.contender) == ("read", "lakeio")
    ]
    wrong = dataclasses.replace(reads[0], answer=reads[1].answer)
    results = Runner(data, tmp_path, repeats=1, verbose=False).run([*reads, wrong])
    assert [result.failure.split(":")[0] for result in results] == ["", "", "wrong answer"]


@pytest.mark.parametrize(("walls", "verdict"), [([1, 2, 9], "held"), ([1, 2.1, 9], "MISSED")])
def test_a_floor_compares_the_median_with_the_fastest_peer(walls, verdict):
    def result(label, times):
        return Result(Case("read", label, Task("", ""), ""), [{"wall": time} for time in times])

    results = [result("us", walls), result("fast", [2]), result("slow", [5])]
    floor = Floor("claim", "read", "us", 1, ("fast", "slow"))
    assert judge(floor, results).startswith(verdict)
    assert judge(floor, results[:2]).startswith("not measured")


@pytest.mark.parametrize("name", TABLES)
def test_the_soak_s_model_notices_a_lost_or_a_partial_commit(name, tmp_path):
    stream = Stream(keys=1000)
    model = Model(stream, name)
    with lakeio.connect(tmp_path) as lake:
        table = lake.create_table(name, SCHEMA, primary_key="id", options=TABLES[name])
        for commit in range(4):
            table.write(stream.rows(commit))
        model.check(table.scan().to_arrow(), acknowledged=2)
        with pytest.raises(TaskFailed, match="after 3 are missing"):
            model.check(table.scan().to_arrow(), acknowledged=4)
        table.write(stream.rows(4)[1:])
        with pytest.raises(TaskFailed, match="not those of commit 4"):
            model.check(table.scan().to_arrow(), acknowledged=4)


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [([1, 4, 9, 9, 9, 5], "held"), ([9, 4, 4, 4, 4, 5.1], "MISSED"), ([4, 4, 4], "MISSED")],
)
def test_the_soak_compares_its_last_window_with_its_second(runs, verdict, tmp_path):
    lines = [{"seconds": 60}, *({"at": 10 * i, "runs": n} for i, n in enumerate(runs))]
    journal = tmp_path / "journal"
    journal.write_text("\n".join(map(json.dumps, lines)))
    assert soak_report.judge(soak_report.Windows(journal))[0].startswith(verdict)
