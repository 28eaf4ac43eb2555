"""The Go library is a good guest: loading, forks, threads, finalizers and exit."""

import gc
import json
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pyarrow as pa
import pytest

import lakeio
from lakeio._library import invoke_for_json
from rows import ORDERS, many_orders, order_rows, run_python, tuples

SUMS = {"merge-engine": "aggregation", "fields.qty.aggregate-function": "sum"}


def native_resources():
    gc.collect()
    info = invoke_for_json("info")
    return info["handles"], info["memory_bytes"]


def test_import_does_not_load_the_library(warehouse):
    program = """
        import os, sys
        import lakeio

        def loaded():
            return os.path.realpath(os.environ["LAKEIO_LIBRARY"]) in open("/proc/self/maps").read()

        assert not loaded()
        if os.fork() == 0:
            print(lakeio.connect(sys.argv[1]).tables(), flush=True)
            os._exit(0)
        os.wait()
        lakeio.connect(sys.argv[1])
        assert loaded()
    """
    assert run_python(program, warehouse) == "[]"


def test_a_missing_library_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("LAKEIO_LIBRARY", str(tmp_path / "absent.so"))
    program = """
        import lakeio
        try:
            lakeio.connect("lake")
        except lakeio.Internal as error:
            print(error)
    """
    assert "absent.so" in run_python(program, cwd=tmp_path)


def test_a_forked_child_is_told_to_use_spawn_and_exits_cleanly(warehouse):
    program = """
        import gc, os, signal, sys
        import lakeio
        from rows import many_orders

        lake = lakeio.connect(sys.argv[1])
        rows = many_orders(50_000)
        table = lake.create_table("t", rows, primary_key="id")
        table.write(rows)
        held, batches, writer = table.scan().to_arrow(), table.scan().to_batches(), table.writer()
        first = batches.read_next_batch()
        writer.write(many_orders(1, first=50_000))

        if os.fork() == 0:
            signal.alarm(30)
            for attempt in (
                lambda: lakeio.connect(sys.argv[1]),
                lambda: table.write(rows),
                table.scan,
                writer.commit,
                batches.read_next_batch,
            ):
                try:
                    attempt()
                    sys.exit("it ran")
                except lakeio.Forked as error:
                    assert "spawn" in str(error)
            assert sum(held["id"].to_pylist()) == sum(range(50_000))
            del held, batches, first
            gc.collect()
            lake.close()
            sys.exit(0)

        assert os.wait()[1] == 0
        writer.commit()
        print(len(first) + len(batches.read_all()), table.scan().count())
    """
    assert run_python(program, warehouse) == "50000 50001"


def test_spawned_processes_write_one_table(lake, warehouse, tmp_path):
    table = lake.create_table("t", ORDERS, primary_key="id", options=SUMS)
    (tmp_path / "worker.py").write_text(
        "import lakeio, rows\n"
        "def add(path): lakeio.connect(path).table('t').write(rows.order_rows((1, 1)))\n"
    )
    program = """
        import multiprocessing, sys, worker
        worker.add(sys.argv[1])
        with multiprocessing.get_context("spawn").Pool(2) as pool:
            pool.map(worker.add, [sys.argv[1]] * 20)
    """
    run_python(program, warehouse, cwd=tmp_path)
    assert tuples(table.scan()) == [(1, 21, None)]


def test_threads_share_a_table(lake):
    table = lake.create_table("t", ORDERS, primary_key="id", options=SUMS | {"write-only": True})
    ones = order_rows(*[(key, 1) for key in range(20)])

    def add_and_read(_):
        snapshot = table.write(ones)
        # A reader sees all of a commit or none of it.
        assert len(set(table.scan().to_arrow()["qty"].to_pylist())) == 1
        return snapshot.id

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(add_and_read, range(40))) == list(range(1, 41))
    assert tuples(table.scan("qty")) == [(40,)] * 20


def test_python_s_own_sqlite_may_use_the_catalog_meanwhile(orders, warehouse):
    """Two copies of SQLite in one process must still exclude each other."""

    def with_sqlite(sql, *parameters):
        with closing(sqlite3.connect(warehouse / "catalog.db", timeout=30)) as database, database:
            return database.execute(sql, parameters).fetchall()

    inserts = 0
    with ThreadPoolExecutor(1) as pool:
        commits = pool.submit(lambda: [orders.write(order_rows((key,))) for key in range(60)])
        while not commits.done():
            with_sqlite("INSERT INTO lakeio_databases (name) VALUES (?)", f"extra{inserts}")
            inserts += 1
            wait([commits], timeout=0.002)
    assert len(commits.result()) == orders.scan().count() == 60
    assert with_sqlite("SELECT count(*) FROM lakeio_databases") == [(inserts + 2,)]
    assert with_sqlite("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("on_main_thread", [True, False])
def test_an_input_stream_runs_on_its_caller_s_thread(orders, on_main_thread):
    def copy_from_sqlite():
        # A cursor refuses any thread but its own.
        database = sqlite3.connect(":memory:")
        cursor = database.execute("VALUES (1, 10), (2, 20)")
        batches = (order_rows(row).to_batches()[0] for row in cursor)
        orders.write(pa.RecordBatchReader.from_batches(ORDERS, batches))
        database.close()

    if on_main_thread:
        copy_from_sqlite()
    else:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(copy_from_sqlite).result()
    assert tuples(orders.scan()) == [(1, 10, None), (2, 20, None)]


def test_finalizers_free_everything(warehouse):
    before = native_resources()
    table = lakeio.connect(warehouse).create_table("t", ORDERS, primary_key="id")
    table.write(many_orders(50_000))
    writer = table.writer()
    writer.write(many_orders(10))
    half_read, unread = table.scan().to_batches(), table.scan().__arrow_c_stream__()
    batch = half_read.read_next_batch()
    with pytest.raises(lakeio.InvalidInput):
        table.write(order_rows((None,)))
    assert native_resources() > before

    del table, writer, half_read, unread, batch
    assert native_resources() == before
    for thread in threading.enumerate():
        if thread.name == "lakeio":
            thread.join(10)
            assert not thread.is_alive()


def test_what_is_in_use_keeps_its_lake_open(warehouse):
    lakeio.connect(warehouse).create_table("t", ORDERS).write(many_orders(50_000))

    def scan():
        return lakeio.connect(warehouse).table("t").scan()

    readers = [scan().to_batches(), pa.RecordBatchReader.from_stream(scan())]
    splits = scan().splits()
    gc.collect()
    assert [reader.read_all().num_rows for reader in readers] == [50_000, 50_000]
    assert sum(split.count() for split in splits) == 50_000


def test_exit_with_everything_open(warehouse):
    program = """
        import atexit, sys
        atexit.register(lambda: print(table.write(many_orders(1)).id))

        import duckdb, lakeio
        from rows import many_orders

        table = lakeio.connect(sys.argv[1]).create_table("t", many_orders(0), primary_key="id")
        table.write(many_orders(200_000))
        scan, writer = table.scan(), table.writer()
        rows, batches = scan.to_arrow(), scan.to_batches()
        batches.read_next_batch()
        writer.write(many_orders(5, first=200_000))
        assert len(duckdb.sql("FROM scan LIMIT 1").fetchall()) == 1
    """
    assert run_python(program, warehouse) == "2"
    assert lakeio.connect(warehouse).table("t").scan().count() == 200_000


def test_a_connect_passes_the_stores_variables_and_no_others(warehouse, monkeypatch):
    sent = []
    real = lakeio._lake.call_for_handle

    def spy(name, config):
        sent.append(json.loads(config)["environment"])
        return real(name, config)

    monkeypatch.setattr(lakeio._lake, "call_for_handle", spy)
    for user in ("ann", "bob"):
        monkeypatch.setenv("HADOOP_USER_NAME", user)
        lakeio.connect(warehouse).close()
    assert [variables["HADOOP_USER_NAME"] for variables in sent] == ["ann", "bob"]
    assert "PATH" in os.environ
    assert "PATH" not in sent[0]
