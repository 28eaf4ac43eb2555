"""Looks at the tables, the store, the catalog and the processes while the soak runs."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import psycopg
import pyarrow.fs

import lakeio
from bench.engines.meter import Figures, cpu_seconds
from bench.measure import memory
from bench.soak.rows import TABLES, Model, Stream
from bench.soak.setting import Setting
from bench.task import filesystem, without_scheme

_CATALOG_FIGURES = {
    "catalog_bytes": """SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables
        WHERE starts_with(relname, 'lakeio_')""",
    "snapshots": "SELECT count(*) FROM lakeio_snapshots",
    "expired": "SELECT sum(last_expired) FROM lakeio_tables",
    "given_up": "SELECT count(*) FROM lakeio_writes WHERE state = 'given-up'",
}
_ADDED_BYTES = """SELECT s.table_id, s.id, s.operation, sum(f.file_bytes) FROM lakeio_snapshots s
    JOIN lakeio_files f ON f.table_id = s.table_id AND f.added_snapshot = s.id
    WHERE s.id > 1 GROUP BY 1, 2, 3 ORDER BY s.id"""


class Sampler:
    def __init__(
        self, setting: Setting, lake: lakeio.Lake, stream: Stream, acknowledged: Sequence[int]
    ) -> None:
        self._setting = setting
        self._acknowledged = acknowledged
        self._tables = [lake.table(name) for name in TABLES]
        self._models = [Model(stream, name) for name in TABLES]
        self._store = filesystem(setting.endpoint)
        self._counted: dict[str, int] = {}  # each table's last snapshot whose bytes are recorded

    def sample(self, processes: dict[str, int]) -> None:
        """Records each kind of figure, or why it could not."""
        probes: list[Callable[[], Figures]] = [
            *(partial(_process, name, pid) for name, pid in processes.items()),
            *(partial(self._table, i) for i in range(len(TABLES))),
            self._stored,
            self._catalog,
        ]
        for probe in probes:
            try:
                self._setting.record(**probe())
            except Exception as error:
                self._setting.record(failure=f"a sample: {error!r}")

    def _table(self, i: int) -> Figures:
        table, name, acknowledged = self._tables[i], list(TABLES)[i], self._acknowledged[i]
        wall, cpu = time.perf_counter(), time.process_time()
        rows = table.scan().to_arrow()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        self._models[i].check(rows, acknowledged)
        files = table.files()
        runs = files.group_by("bucket").aggregate([("run", "count_distinct")])
        counts = runs["run_count_distinct"].to_pylist()
        return {
            f"{name}_read_seconds": wall,
            "read_cpu": cpu,
            "runs": sum(counts) / len(counts),
            "most_runs": max(counts),
        }

    def _stored(self) -> Figures:
        selector = pyarrow.fs.FileSelector(without_scheme(self._setting.warehouse), recursive=True)
        sizes = [info.size for info in self._store.get_file_info(selector) if info.is_file]
        return {"stored_files": len(sizes), "stored_bytes": sum(sizes)}

    def _catalog(self) -> Figures:
        figures: Figures = {}
        added: Counter[str] = Counter()
        with psycopg.connect(self._setting.catalog, autocommit=True) as catalog:
            for name, query in _CATALOG_FIGURES.items():
                figures[name] = int(catalog.execute(query).fetchall()[0][0])
            for table, snapshot, operation, size in catalog.execute(_ADDED_BYTES):
                if snapshot > self._counted.get(table, 0):
                    self._counted[table] = snapshot
                    added[operation] += int(size)
        return figures | {"written_bytes": added["write"], "compacted_bytes": added["compact"]}


def _process(name: str, pid: int) -> Figures:
    process = Path(f"/proc/{pid}")
    figures = {
        f"{name}_rss": memory("VmRSS", process),
        f"{name}_peak": memory("VmHWM", process),
        f"{name}_cpu": cpu_seconds(process),
        f"{name}_descriptors": len(list((process / "fd").iterdir())),
    }
    (process / "clear_refs").write_text("5")  # resets the peak of RSS
    return figures
