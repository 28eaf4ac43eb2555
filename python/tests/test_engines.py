"""The rules of each merge engine, wherever the rows are cut into commits and compacted."""

import pyarrow as pa
import pytest

import lakeio
from rows import tuples

_ = None
MOST = 2**63 - 1
DELETE, REFUSED = "explicit delete", "refused"
FIRST = {"merge-engine": "first-row"}
PARTIAL = {"merge-engine": "partial-update"}
REMOVES = {"partial-update.remove-record-on-delete": True}
SEQUENCE = {"sequence.field": "a"}
GROUP = PARTIAL | {"fields.a.sequence-group": "b"}
TWO_GROUPS = PARTIAL | {"fields.c.sequence-group": "a,b", "fields.f.sequence-group": "d,e"}
GROUPED = [(1, 1, 1, 1, 1, 1), (2, 2, 2, 2, 2, _), (3, 3, 1, 3, 3, 3), ("-D", 1, 1, 3, 1, 1, _)]


def folds(*functions, **more):
    pairs = zip("abcdef", functions, strict=False)
    named = {f"fields.{column}.aggregate-function": function for column, function in pairs}
    return {"merge-engine": "aggregation"} | named | more


# The options; one key's steps; its merged row. The columns are a, b, c and so on. A step is a row
# with or without a change type, DELETE, or the dict of an update.
CASES = {
    "partial": (PARTIAL, [(23.0, 10, _), (_, _, "book"), (25.2, _, _)], (25.2, 10, "book")),
    "partial after a delete": (PARTIAL, [(1, 1), DELETE, (2, _)], (2, _)),
    "partial deleted": (PARTIAL, [(1,), DELETE], None),
    "partial set to NULL": (PARTIAL, [(1, 1), {"a": _}, (_, 2)], (_, 2)),
    "partial refuses -D": (PARTIAL, [(1,), ("-D", 1)], REFUSED),
    "partial ignores": (PARTIAL | {"partial-update.ignore-delete": True}, [(1,), ("-D", 2)], (1,)),
    "remove on -D": (PARTIAL | REMOVES, [(1, 1), ("-D", 1, 1), (2, _)], (2, _)),
    "remove drops -U": (PARTIAL | REMOVES, [(1,), ("-U", 2)], (1,)),
    "groups": (TWO_GROUPS, GROUPED[:2], (2, 2, 2, 1, 1, 1)),
    "groups, late": (TWO_GROUPS, GROUPED[:3], (2, 2, 2, 3, 3, 3)),
    "groups, retracted": (TWO_GROUPS, GROUPED, (_, _, 3, 3, 3, 3)),
    "a group takes NULL on a tie": (GROUP, [(1, 1, 1), (1, _, _)], (1, _, 1)),
    "a group's late retraction": (GROUP, [(2, 1, 1), ("-U", 1, 1, 9)], (2, 1, 1)),
    "a group's retraction creates": (GROUP, [("-D", 2, 1, 1), (1, 5, _)], (2, _, _)),
    "remove overrides a group": (GROUP | REMOVES, [(2, 1), ("-D", 1, 1)], None),
    "first": (FIRST, [(1, _), (2, 2)], (1, _)),
    "first after a delete": (FIRST, [(1,), DELETE, (2,), (3,)], (2,)),
    "first updated": (FIRST, [(1,), {"a": 5}, (2,)], (5,)),
    "first refuses": (FIRST, [(1,), ("-U", 1)], REFUSED),
    "first ignores": (FIRST | {"first-row.ignore-delete": True}, [(1,), ("-D", 1)], (1,)),
    "sequence": (SEQUENCE, [(2, 1), (1, 2), (_, 3)], (2, 1)),
    "sequence tie": (SEQUENCE, [(2, 1), (2, 2)], (2, 2)),
    "sequence tombstone": (SEQUENCE, [(2,), ("-D", 9), (1,)], None),
    "sequence late retraction": (SEQUENCE, [(2,), ("-D", 1)], (2,)),
    "sequence NULL retraction": (SEQUENCE, [(2,), ("-D", _), (1,)], (1,)),
    "sequence after a delete": (SEQUENCE, [(9,), DELETE, (1,)], (1,)),
    "sequence set lower": (SEQUENCE, [(9,), {"a": 1}, (2,)], (2,)),
    "sequence of two": ({"sequence.field": "a,b"}, [(1, 9), (2, _), (1, 10), (_, 99)], (2, _)),
    "max and sum": (folds("max", "sum"), [(23.0, 15), (30.2, 20)], (30.2, 35)),
    "sum after a delete": (folds("sum"), [(5,), DELETE, (1,)], (1,)),
    "sum set to 0": (folds("sum", "count"), [(5, 5), {"a": 0, "b": 7}, (2, 2)], (2, 8)),
    "count": (folds("count", "count"), [(7, _), (7, _), (7, _), ("-U", 7, _)], (2, 0)),
    "product and min": (folds("product", "min"), [(2, 2), (_, _), (-3, -3)], (-6, -3)),
    "product need fit only at last": (folds("product"), [(MOST,), (4,), (0,)], (0,)),
    "firsts and lasts": (
        folds("first_value", "first_non_null_value", "last_value", "last_non_null_value"),
        [("-D", 8, 8, 8, 8), (_, _, 1, 1), (2, 2, 2, 2), (3, 3, _, _), ("-D", 9, 9, 9, 9)],
        (_, 2, _, 2),
    ),
    "listagg": (
        folds("listagg", "listagg", **{"fields.b.list-agg-delimiter": "|"}),
        [("x", "x"), (_, ""), ("y", "y")],
        ("x,y", "x||y"),
    ),
    "booleans": (folds("bool_and", "bool_or"), [(True, True), (False, False)], (False, True)),
    "default function": (folds(**{"fields.default-aggregate-function": "sum"}), [(1,), (2,)], (3,)),
    "max refuses": (folds("max"), [(1,), ("-U", 1)], REFUSED),
    "max ignores": (folds("max", **{"fields.a.ignore-retract": True}), [(1,), ("-U", 5)], (1,)),
    "sum ignores": (folds("sum", **{"ignore-delete": True}), [(1,), ("-D", 5)], (1,)),
}


def has_change(step):
    return step[0] in ("+I", "-U", "+U", "-D")


def columns_of(steps):
    rows = [step[has_change(step) :] for step in steps if isinstance(step, tuple)]
    types = [pa.array(values).type for values in zip(*rows, strict=True)]
    named = {n: pa.int64() if t == pa.null() else t for n, t in zip("abcdef", types, strict=False)}
    return pa.schema({"id": pa.int64()} | named)


def apply(table, key, steps):
    """Makes one commit of rows, or one delete or update."""
    if steps[0] == DELETE:
        table.delete([key])
    elif isinstance(steps[0], dict):
        table.update(steps[0], f"id = {key}")
    else:
        rows = [(key, *s[has_change(s) :], s[0] if has_change(s) else "+I") for s in steps]
        schema = table.schema.append(pa.field("op", pa.string()))
        table.write(pa.table(list(zip(*rows, strict=True)), schema=schema), change_column="op")


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
@pytest.mark.parametrize("name", CASES)
def test_rule(lake, name, mode):
    options, steps, merged = CASES[name]
    layout = {"bucket": 1, "write-mode": mode}
    table = lake.create_table("t", columns_of(steps), primary_key="id", options=options | layout)
    if merged == REFUSED:
        with pytest.raises(lakeio.InvalidInput, match=r"ignore-(delete|retract)"):
            apply(table, 0, steps)
        assert table.snapshots().num_rows == 0
        return

    # Key k has a full compaction after its first k steps. The last key has one commit if it can.
    keys = range(len(steps) + 1 if mode == "merge-on-read" else 1)
    for key in keys:
        together = key == len(steps) and all(isinstance(step, tuple) for step in steps)
        for number, group in enumerate([steps] if together else [[s] for s in steps], 1):
            apply(table, key, group)
            if number == key:
                table.compact(full=True)
        assert tuples(table.get([key])) == ([(key, *merged)] if merged else [])

    want = [(key, *merged) for key in keys if merged]
    assert tuples(table.scan()) == want
    if mode == "copy-on-write":
        assert table.files().num_rows <= 1
    table.compact(full=True)
    assert (tuples(table.scan()), table.scan().count()) == (want, len(want))


def test_only_a_purge_forgets_a_sequence_s_retraction(lake):
    table = lake.create_table("t", columns_of([(1,)]), primary_key="id", options=SEQUENCE)
    apply(table, 1, [(2,), ("-D", 9)])
    table.compact(full=True, purge=True)
    apply(table, 1, [(1,)])
    assert tuples(table.scan()) == [(1, 1)]
