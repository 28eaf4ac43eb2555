"""A table's answer depends only on the rows committed and their order."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pytest

import lakeio
from rows import assert_same, in_order, many_orders, order_rows, tuples

SCHEMA = pa.schema({"id": pa.int64(), "total": pa.int64(), "last": pa.int64(), "known": pa.int64()})
DEDUPLICATE = {}
AGGREGATION = {
    "merge-engine": "aggregation",
    "fields.total.aggregate-function": "sum",
    "fields.last.aggregate-function": "last_value",
}
DELETE = "explicit delete"
_ = None

# The options; then the change, total, last and known of one key's rows; then its merged row.
EXAMPLES = {
    "the last row wins whole": (DEDUPLICATE, [("+I", 1, 1, 1), ("+U", 2, _, _)], (2, _, _)),
    "-D removes": (DEDUPLICATE, [("+I", 1, 1, 1), ("-D", 1, 1, 1)], None),
    "a lone -U removes": (DEDUPLICATE, [("+I", 1, 1, 1), ("-U", 1, 1, 1)], None),
    "-D of an absent key": (DEDUPLICATE, [("-D", 1, 1, 1)], None),
    "back after -D": (DEDUPLICATE, [("+I", 1, 1, 1), ("-D", _, _, _), ("+I", 3, _, _)], (3, _, _)),
    "ignore-delete drops -D": (
        {"ignore-delete": True},
        [("+I", 1, 1, 1), ("-D", 1, 1, 1)],
        (1, 1, 1),
    ),
    "ignore-delete keeps deletes": ({"ignore-delete": True}, [("+I", 1, 1, 1), (DELETE,)], None),
    "each function": (AGGREGATION, [("+I", 15, 1, 1), ("+I", 20, _, _)], (35, _, 1)),
    "a sum passes over NULL": (AGGREGATION, [("+I", 5, 1, 1), ("+I", _, 2, 2)], (5, 2, 2)),
    "a sum of nothing": (AGGREGATION, [("+I", _, _, _), ("+I", _, _, _)], (_, _, _)),
    "a retraction subtracts": (
        AGGREGATION,
        [("+I", 5, 1, 1), ("-U", 5, 1, 1), ("+U", 7, 2, _), ("-D", 3, 9, 9)],
        (4, 2, 1),
    ),
    "a retraction creates the row": (AGGREGATION, [("-D", 3, 9, 9)], (-3, _, _)),
    "a delete starts afresh": (
        AGGREGATION,
        [("+I", 5, 5, 5), (DELETE,), ("+I", 1, _, _)],
        (1, _, _),
    ),
    "a delete forgets": (AGGREGATION, [("+I", 5, 5, 5), (DELETE,)], None),
    "only the final sum must fit": (
        AGGREGATION,
        [("+I", 2**63 - 1, _, _), ("+I", 10, _, _), ("+I", -20, _, _)],
        (2**63 - 11, _, _),
    ),
}


def commit(table, changes):
    """Commits (id, change, total, last, known) rows, in as few commits as deletes allow."""
    for deletes, group in itertools.groupby(changes, lambda row: row[1] == DELETE):
        if deletes:
            table.delete(keys=pa.table({"id": [row[0] for row in group]}))
        else:
            schema = SCHEMA.insert(1, pa.field("op", pa.string()))
            rows = pa.table(list(map(list, zip(*group, strict=True))), schema=schema)
            table.write(rows, change_column="op")


@pytest.mark.parametrize("name", EXAMPLES)
def test_worked_example(lake, name):
    options, steps, merged = EXAMPLES[name]
    changes = [(7, *step) for step in steps]
    want = [(7, *merged)] if merged else []

    together = lake.create_table("together", SCHEMA, primary_key="id", options=options)
    commit(together, changes)
    assert tuples(together.scan()) == want

    for compact_after in range(len(changes) + 1):
        table = lake.create_table(f"t{compact_after}", SCHEMA, primary_key="id", options=options)
        for number, change in enumerate(changes, 1):
            commit(table, [change])
            if number == compact_after:
                table.compact(full=True)
        assert tuples(table.scan()) == want
        assert table.scan().count() == len(want)


def apply_to_model(model, options, key, change, total=None, last=None, known=None):
    retracts = change.startswith("-")
    if change == DELETE or (retracts and options is DEDUPLICATE):
        model.pop(key, None)
    elif options is DEDUPLICATE:
        model[key] = (total, last, known)
    else:
        old_total, old_last, old_known = model.get(key, (None, None, None))
        if total is not None:
            old_total = (old_total or 0) + (-total if retracts else total)
        if not retracts:
            old_last, old_known = last, old_known if known is None else known
        model[key] = (old_total, old_last, old_known)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [DEDUPLICATE, AGGREGATION], ids=["deduplicate", "aggregation"])
def test_every_snapshot_matches_a_dict(lake, options, seed):
    dice = random.Random(seed)

    def value():
        return dice.choice([None, dice.randrange(-99, 99)])

    layout = {"bucket": 1 + seed, "write-only": True}
    table = lake.create_table("t", SCHEMA, primary_key="id", options=options | layout)
    model, history = {}, {}
    for _round in range(20):
        kinds = dice.choice([[DELETE], ["+I"], ["+I"], ["+I", "+U", "-U", "-D"]])
        changes = [
            (dice.randrange(-60, 60), dice.choice(kinds), value(), value(), value())
            for _row in range(dice.choice([1, 10, 300]))
        ]
        commit(table, changes)
        for change in changes:
            apply_to_model(model, options, *change)
        if dice.random() < 0.4:
            table.compact(full=dice.random() < 0.3)
        history[table.snapshots().num_rows] = sorted((key, *row) for key, row in model.items())

    for snapshot, want in history.items():
        assert tuples(table.scan(snapshot=snapshot)) == want
        positive = [(row[0],) for row in want if (row[1] or 0) > 0]
        assert tuples(table.scan("id", "total > 0", snapshot)) == positive


def test_a_sum_that_does_not_fit_names_its_column(lake):
    table = lake.create_table("t", SCHEMA, primary_key="id", options=AGGREGATION)
    for _commit in range(2):
        table.write(pa.table({"id": [1], "total": [2**63 - 1]}))
    with pytest.raises(lakeio.InvalidInput, match="total"):
        table.scan().to_arrow()
    table.compact(full=True)
    table.alter_column("total", pa.decimal128(38, 0))
    assert tuples(table.scan("total")) == [(2**64 - 2,)]


def test_a_key_of_several_columns(lake):
    rows = pa.table({"a": ["x", "x", "xy", "", "x"], "b": ["yz", "y", "z", "xyz", "y"]})
    rows = rows.append_column("n", pa.array(range(5)))
    table = lake.create_table("t", rows, primary_key=["a", "b"])
    table.write(rows)
    table.delete(keys=pa.table({"b": ["z"], "a": ["xy"]}))
    assert tuples(table.scan("n")) == [(0,), (3,), (4,)]


def test_delete_takes_whole_rows_too(orders):
    orders.write(order_rows((1, 10), (2, 20)))
    orders.delete(keys=orders.scan(filter="qty = 10"))
    assert tuples(orders.scan("id")) == [(2,)]


def test_a_write_larger_than_the_memory_limit_keeps_its_order(warehouse):
    count = 150_000
    first, second = many_orders(count, 0, 200), many_orders(count, count // 2, 200)
    shuffle = np.random.default_rng(1).permutation(count)
    with lakeio.connect(warehouse, options={"memory-limit": "32 MiB"}) as lake:
        table = lake.create_table("t", first, primary_key="id")
        table.write(pa.concat_tables([first.take(shuffle), second.take(shuffle)]))
        assert_same(
            in_order(table.scan().to_arrow()), pa.concat_tables([first[: count // 2], second])
        )
