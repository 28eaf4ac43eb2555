"""The contest in Spark SQL: 11 commits, a read of the uncompacted table, and a full compaction."""

from dataclasses import dataclass
from pathlib import Path

from bench.contenders import TABLE_OPTIONS
from bench.data import Dataset, dataset
from bench.engines import jars, spark
from bench.engines.journal import Choices, Journal, check
from bench.engines.meter import Figures
from bench.engines.spark_checksum import checksum, right_answers
from bench.places import CACHE
from bench.workloads import ENGINES

_STEPS = ("write", "read", "compact")
_FLOOR = 2
_READS = 3
_WARM_UP_COMMITS = 4

_COLUMNS = (
    "uuid STRING NOT NULL, ip STRING, hostname STRING, requests INT, name STRING, city STRING,"
    " job STRING, phonenum STRING"
)
_APPEND = "INSERT INTO {table} SELECT * FROM input"
_MERGE = (
    "MERGE INTO {table} t USING input s ON t.uuid = s.uuid"
    " WHEN MATCHED THEN UPDATE SET {sets} WHEN NOT MATCHED THEN INSERT *"
)
_FOLDS = ", ".join(
    [
        "requests = t.requests + s.requests",
        "name = coalesce(s.name, t.name)",
        *(f"{column} = s.{column}" for column in ("ip", "hostname", "city", "job", "phonenum")),
    ]
)


@dataclass(frozen=True)
class _Format:
    """In the statements, {table} is the table's whole name and {name} its last part."""

    artifact: str
    catalog: str
    catalog_options: dict[str, str]
    settings: dict[str, str]
    create: str
    properties: dict[str, dict[str, str]]
    upsert: dict[str, str]
    compact: str
    stored: str


def _keyed(**more: str) -> dict[str, dict[str, str]]:
    # The workload reads 11 runs and times their compaction apart, so the writer must leave them.
    common = {"primary-key": "uuid", "bucket": "4", "write-only": "true"}
    return {engine: common | more | options for engine, options in TABLE_OPTIONS.items()}


_FORMATS = {
    "lakeio": _Format(
        artifact="",
        catalog="io.lakeio.spark.LakeCatalog",
        catalog_options={},
        settings={},
        create="",
        properties=_keyed(),
        upsert=dict.fromkeys(ENGINES, _APPEND),
        compact="CALL lake.sys.compact(table => 'bench.{name}', compact_strategy => 'full')",
        stored="SELECT sum(bytes) FROM lake.bench.`{name}$files`",
    ),
    "iceberg": _Format(
        artifact="org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
        catalog="org.apache.iceberg.spark.SparkCatalog",
        catalog_options={"type": "hadoop"},
        settings={
            "spark.sql.extensions": (
                "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
            ),
            "spark.sql.join.preferSortMergeJoin": "false",
        },
        # Partitions by bucket would only add a shuffle: no random commit can skip one.
        create="USING iceberg",
        properties={
            engine: {
                "format-version": "3",
                "write.merge.mode": "merge-on-read",
                "write.merge.distribution-mode": "none",
                "write.parquet.compression-codec": "snappy",
            }
            for engine in ENGINES
        },
        upsert={
            "deduplicate": _MERGE.replace("{sets}", "*"),
            "aggregation": _MERGE.replace("{sets}", _FOLDS),
        },
        compact=(
            "CALL lake.system.rewrite_data_files("
            "table => 'bench.{name}', options => map('rewrite-all', 'true'))"
        ),
        stored="SELECT sum(file_size_in_bytes) FROM {table}.files",
    ),
    "paimon": _Format(
        artifact="org.apache.paimon:paimon-spark-4.1_2.13:2.0.0",
        catalog="org.apache.paimon.spark.SparkCatalog",
        catalog_options={},
        settings={
            "spark.sql.extensions": (
                "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions"
            )
        },
        create="",
        properties=_keyed(**{"file.compression": "snappy"}),
        upsert=dict.fromkeys(ENGINES, _APPEND),
        compact="CALL lake.sys.compact(table => 'bench.{name}', compact_strategy => 'full')",
        stored="SELECT sum(file_size_in_bytes) FROM lake.bench.`{name}$files`",
    ),
}
CONTENDERS = tuple(_FORMATS)


@dataclass(frozen=True)
class _Table:
    engine: spark.Spark
    format: _Format
    merge_engine: str
    name: str

    def create(self) -> None:
        properties = self.format.properties[self.merge_engine]
        pairs = ", ".join(f"'{name}' = '{value}'" for name, value in properties.items())
        self._sql("CREATE NAMESPACE IF NOT EXISTS lake.bench")
        self._sql(
            f"CREATE TABLE {{table}} ({_COLUMNS}) {self.format.create} TBLPROPERTIES ({pairs})"
        )

    def write(self, paths: list[str]) -> Figures:
        def commit_all() -> None:
            for number, path in enumerate(paths):
                self.engine.session.read.parquet(path).createOrReplaceTempView("input")
                self._sql(self.format.upsert[self.merge_engine] if number else _APPEND)

        return self.engine.measure(commit_all) | self._stored()

    def read(self) -> Figures:
        table = f"lake.bench.{self.name}"
        return self.engine.measure(lambda: spark.deliver(self.engine.session.table(table)))

    def compact(self) -> Figures:
        return self.engine.measure(lambda: self._sql(self.format.compact)) | self._stored()

    def check(self, right: list[int]) -> None:
        check(checksum(self.engine.session.table(f"lake.bench.{self.name}")), right)

    def drop(self) -> None:
        self._sql("DROP TABLE {table}")

    def _stored(self) -> Figures:
        return {"stored": self._sql(self.format.stored)[0][0]}

    def _sql(self, statement: str) -> list[tuple[float, ...]]:
        return self.engine.sql(statement.format(table=f"lake.bench.{self.name}", name=self.name))


def _warm_up(table: _Table, choices: Choices) -> None:
    table.create()
    table.write(spark.warm_up_data(choices.scale).parquet_files[:_WARM_UP_COMMITS])
    for _ in range(_READS):
        table.read()
    table.compact()
    table.drop()


def _compete(
    name: str, table: _Table, data: Dataset, right: list[int], choices: Choices, journal: Journal
) -> None:
    for _ in range(choices.repeats or 1):
        table.create()
        figures = table.write(data.parquet_files)
        table.check(right)
        journal.add(f"{table.merge_engine} write", name, figures)
        if "read" in choices.steps:
            for _ in range(1 if choices.repeats else _READS):
                journal.add(f"{table.merge_engine} read", name, table.read())
        if "compact" in choices.steps:
            figures = table.compact()
            table.check(right)
            journal.add(f"{table.merge_engine} compact", name, figures)
        table.drop()


def run(choices: Choices, folder: Path) -> tuple[list[str], bool]:
    data = dataset(CACHE, choices.scale)
    answers = right_answers(data, list(choices.engines), folder)
    print(f"{data.answers['unmerged'][0]:,} rows in\n", flush=True)
    journal = Journal(CACHE / "results" / f"spark-contest-{choices.scale:g}.jsonl")
    for name, chosen in _FORMATS.items():
        if name not in choices.contenders:
            continue
        with journal.attempt(name, []):
            jar = jars.fetch(chosen.artifact) if chosen.artifact else spark.LAKEIO_JAR
            lake = spark.catalog(chosen.catalog, folder / name, **chosen.catalog_options)
            with spark.start(folder, [jar], lake | chosen.settings) as engine:
                for kind in choices.engines:
                    with journal.attempt(name, [f"{kind} {step}" for step in _STEPS]):
                        if choices.warm_up:
                            _warm_up(_Table(engine, chosen, kind, f"warm_{kind}"), choices)
                        table = _Table(engine, chosen, kind, kind)
                        _compete(name, table, data, answers[kind], choices, journal)

    journal.print([f"{kind} {step}" for kind in ENGINES for step in _STEPS], CONTENDERS)
    judged = [f"{kind} {step}" for kind in ENGINES for step in ("write", "read")]
    return [journal.lead(step, CONTENDERS[1:], _FLOOR) for step in judged], journal.all_right
