"""Ctrl-C ends a call that would otherwise wait without end, and commits nothing."""

import os
import queue
import select
import signal
import socket
import socketserver
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pyarrow as pa
import pytest

import lakeio
from lakeio import _errors, _library, _output
from rows import ORDERS, many_orders


@pytest.fixture(autouse=True)
def sigint_raises():
    """A shell starts its background jobs with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as upstream:
            peers = {self.request: upstream, upstream: self.request}
            while True:
                for source in select.select(list(peers), [], [])[0]:
                    data = source.recv(1 << 16)
                    if not data:
                        return
                    if not self.server.open.is_set() and self.server.once.acquire(blocking=False):
                        press_ctrl_c()
                    self.server.open.wait()
                    peers[source].sendall(data)


@pytest.fixture
def relay(s3):
    """Passes requests to S3. While it is not open it holds them, and the first brings Ctrl-C."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads, server.block_on_close = True, False
        server.target = (urlsplit(s3.endpoint).hostname, urlsplit(s3.endpoint).port)
        server.open, server.once = threading.Event(), threading.Lock()
        server.open.set()
        server.options = {"s3.endpoint": f"http://127.0.0.1:{server.server_address[1]}"}
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture
def outcomes(monkeypatch):
    """The errors that the library returns, which the user never sees after Ctrl-C."""
    seen = queue.SimpleQueue()

    def error_for(code, message):
        error = _errors.error_for(code, message)
        seen.put(error)
        return error

    monkeypatch.setattr(_library, "error_for", error_for)
    monkeypatch.setattr(_output, "error_for", error_for)
    return seen


OPERATIONS = {
    "write": lambda table, uri, options: table.write(many_orders(1000, first=5000)),
    "compact": lambda table, uri, options: table.compact(full=True),
    "to_arrow": lambda table, uri, options: table.scan().to_arrow(),
    "to_batches": lambda table, uri, options: list(table.scan().to_batches()),
    "count": lambda table, uri, options: table.scan(filter="qty > 5").count(),
    "read_parquet": lambda table, uri, options: lakeio.read_parquet(uri, options=options),
    "write_parquet": lambda table, uri, options: lakeio.write_parquet(
        many_orders(10), uri, options=options
    ),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_ctrl_c_while_the_store_is_silent(s3, relay, outcomes, name):
    with s3.connect(**relay.options) as lake:
        table = lake.create_table("t", ORDERS, primary_key="id")
        table.write(many_orders(1000))
        table.write(many_orders(1000, first=500))

        relay.open.clear()
        with pytest.raises(KeyboardInterrupt):
            OPERATIONS[name](table, f"{s3.uri}/file.parquet", s3.options | relay.options)
        relay.open.set()

        # A call that had waited for the store would end in StorageError, or in no error.
        assert isinstance(outcomes.get(timeout=60), lakeio.Cancelled)

        assert table.snapshots().num_rows == 2
        assert table.scan().to_arrow().num_rows == 1500


def test_ctrl_c_while_the_input_waits(lake, orders, warehouse):
    def batches():
        yield from many_orders(1000).to_batches()
        threading.Timer(0.05, press_ctrl_c).start()
        time.sleep(600)

    with pytest.raises(KeyboardInterrupt):
        orders.write(pa.RecordBatchReader.from_batches(ORDERS, batches()))
    assert orders.write(many_orders(1)).id == 1
    lake.close()
    assert len(list(warehouse.rglob("*.parquet"))) == 1
