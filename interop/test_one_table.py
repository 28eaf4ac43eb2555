"""One table, written in turn by Flink, Spark and Python, reads the same from all three."""

import time as clock
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pprint import pformat

import pyarrow as pa
import pytest

import lakeio
from engines import TABLE, Flink, Python, Spark

INSTANT = pa.timestamp("us", "UTC")
NAN, INFINITY = float("nan"), float("inf")
WIDEST = "9" * 28 + "." + "9" * 10


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


# For each column: its type, and its value in a low, a high and an ordinary row. A fourth is NULL.
COLUMNS = {
    "flag": (pa.bool_(), False, True, True),
    "tiny": (pa.int8(), -128, 127, 0),
    "small": (pa.int16(), -32768, 32767, -1),
    "medium": (pa.int32(), -(2**31), 2**31 - 1, 7),
    "big": (pa.int64(), -(2**63), 2**63 - 1, 2**53 + 1),
    "single": (pa.float32(), -INFINITY, NAN, 0.15625),
    "wide": (pa.float64(), 5e-324, 1.7976931348623157e308, 0.1),
    "price": (pa.decimal128(9, 2), Decimal("-9999999.99"), Decimal("9999999.99"), Decimal("0.10")),
    "vast": (
        pa.decimal128(38, 10),
        Decimal(f"-{WIDEST}"),
        Decimal(WIDEST),
        Decimal("-0.1000000001"),
    ),
    "note": (pa.string(), "", '𝄞 湖 é "it\'s" 100%', " padded "),
    "payload": (pa.binary(), b"", b"\xff\x00\x80", b"text"),
    "code": (pa.binary(4), b"\0\0\0\0", b"\xff\xfe\xfd\xfc", b"ab\0c"),
    "born": (pa.date32(), date(1, 1, 1), date(9999, 12, 31), date(1582, 10, 10)),
    "alarm": (pa.time32("ms"), time(0), time(23, 59, 59, 999000), time(2, 30)),
    # 02:30 on 8 March 2026 does not exist in the zones of Spark's session and of Flink's JVM.
    "wall": (
        pa.timestamp("us"),
        datetime(1, 1, 1),
        datetime(9999, 12, 31, 23, 59, 59, 999999),
        datetime(2026, 3, 8, 2, 30),
    ),
    "wall_ms": (
        pa.timestamp("ms"),
        datetime(1969, 12, 31, 23, 59, 59, 999000),
        datetime(2400, 2, 29),
        datetime(2026, 11, 1, 1, 30, 0, 1000),
    ),
    "wall_ns": (
        pa.timestamp("ns"),
        datetime(1700, 1, 1, 0, 0, 0, 1),
        datetime(2262, 1, 1),
        datetime(1970, 1, 1),
    ),
    "moment": (
        INSTANT,
        utc("1969-12-31 23:59:59.999999"),
        utc("2300-01-01 00:00:00.000001"),
        utc("2026-03-08 10:00:00"),
    ),
    "stops": (
        pa.list_(pa.struct([("city", pa.string()), ("seen", INSTANT)])),
        [None],
        [{"city": "東京", "seen": utc("2026-06-30 23:30:00.5")}, {"city": None, "seen": None}],
        [{"city": "Lima", "seen": utc("1970-01-01")}],
    ),
    "scores": (
        pa.map_(pa.string(), pa.list_(pa.int32())),
        {"": []},
        {"α": [1, None, 3], "β": None},  # noqa: RUF001
        {"one": [1]},
    ),
    "detail": (
        pa.struct([("due", pa.date32()), ("rates", pa.map_(pa.int32(), pa.decimal128(20, 3)))]),
        {"due": None, "rates": None},
        {"due": date(2026, 1, 31), "rates": {-1: Decimal("12345678901234567.891"), 2: None}},
        {"due": date(1969, 12, 31), "rates": {0: Decimal("0.000")}},
    ),
}
LOW, HIGH, ORDINARY, NULLS = range(4)

# A key is a name and an instant, whose day in UTC is its partition: another day in most zones.
KEYS = {
    "Zürich": utc("2026-01-01 00:00:00"),
    "Zu\u0308rich": utc("2026-01-01 00:00:00"),
    "湖": utc("2025-12-31 23:59:59.999999"),
    "🦆": utc("1969-12-31 23:30:00"),
    "Αθήνα": utc("2026-07-01 20:00:00"),
    "l'été": utc("2026-07-01 03:00:00"),
    "القاهرة": utc("2026-01-01 12:00:00"),
    "서울": utc("2026-01-01 19:00:00"),
}
ZURICH, DECOMPOSED, LAKE, DUCK, ATHENS, SUMMER, CAIRO, SEOUL = KEYS

SCHEMA = pa.schema(
    [
        pa.field("name", pa.string(), nullable=False),
        pa.field("since", INSTANT, nullable=False),
        ("author", pa.string()),
        *((name, kind) for name, (kind, *_) in COLUMNS.items()),
    ]
)

# Each engine writes every kind of row, replaces rows of both others, and deletes one of another's.
TURNS = [
    ("flink", {ZURICH: LOW, LAKE: HIGH, DUCK: ORDINARY, ATHENS: NULLS, SUMMER: HIGH}, None),
    ("spark", {DECOMPOSED: HIGH, LAKE: NULLS, ATHENS: LOW, CAIRO: ORDINARY}, SUMMER),
    ("python", {DUCK: LOW, LAKE: ORDINARY, SEOUL: HIGH, SUMMER: NULLS}, CAIRO),
    ("flink", {DECOMPOSED: ORDINARY, SUMMER: LOW}, SEOUL),
    ("spark", {DUCK: HIGH}, None),
]


def row(name, author, variant):
    values = {column: (*values, None)[variant] for column, (_, *values) in COLUMNS.items()}
    if author == "flink" and values["alarm"]:
        # Flink's planner casts a time to whole seconds before any sink sees it.
        values["alarm"] = values["alarm"].replace(microsecond=0)
    return {"name": name, "since": KEYS[name], "author": author} | values


def spelt(rows):
    """As text NaN equals itself, and a decimal shows its scale."""
    return {(row["name"], column): pformat(value) for row in rows for column, value in row.items()}


def disagreements(engines, expected, when):
    want = spelt(expected.values())
    for reader, engine in engines.items():
        rows = engine.read()
        if len(rows) != len(expected):
            yield f"{when}, {reader} reads {len(rows)} rows, not {len(expected)}"
        got = spelt(rows)
        for cell in sorted(want.keys() | got.keys()):
            if got.get(cell) != want.get(cell):
                yield f"{when}, {reader} reads {cell} as {got.get(cell)}, not {want.get(cell)}"


@pytest.fixture
def engines(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Australia/Lord_Howe")
    clock.tzset()
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")  # for a quicker start
    warehouse = tmp_path / "lake"
    with ExitStack() as stack:
        lake = stack.enter_context(lakeio.connect(warehouse))
        lake.create_table(
            TABLE,
            SCHEMA,
            primary_key=["name", "since"],
            partition_by=["day(since)"],
            options={"bucket": "7"},
        )
        flink = Flink(warehouse, SCHEMA, session_zone="Asia/Kathmandu", jvm_zone="America/St_Johns")
        stack.enter_context(closing(flink))
        spark = Spark(
            warehouse, SCHEMA, session_zone="America/Los_Angeles", jvm_zone="Pacific/Chatham"
        )
        stack.enter_context(closing(spark))
        yield {"python": Python(lake, SCHEMA), "spark": spark, "flink": flink}


@pytest.mark.timeout(900)
def test_three_engines_agree(engines):
    expected, wrong = {}, []
    for turn, (author, upserts, deleted) in enumerate(TURNS):
        rows = {name: row(name, author, variant) for name, variant in upserts.items()}
        engines[author].upsert(list(rows.values()))
        expected |= rows
        if deleted:
            engines[author].delete(deleted)
            del expected[deleted]
        wrong += disagreements(engines, expected, f"after turn {turn}")

    # A filter on the key finds its row, and each session shows the instant on its own clock.
    for name, wall_clock in {"flink": "2026-01-01 05:45", "spark": "2025-12-31 16:00"}.items():
        engine = engines[name]
        since = engine.dialect.literal(KEYS[ZURICH], INSTANT)
        found = engine.sql(
            f"SELECT author, SUBSTRING(CAST(since AS STRING), 1, 16) FROM lake.{TABLE}"
            f" WHERE name = '{ZURICH}' AND since = {since}"
        )
        assert [tuple(values) for values in found] == [("flink", wall_clock)]

    engines["python"].table.compact(full=True)
    wrong += disagreements(engines, expected, "after compaction")
    assert not wrong, "\n".join(wrong)
