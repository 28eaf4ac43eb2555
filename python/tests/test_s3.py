"""Lakes and files on a real S3 server."""

import traceback

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakeio
from rows import ORDERS, assert_same, in_order, many_orders, order_rows, tuples

WRONG_SECRET = "hunter2-not-the-secret"


def assert_no_secret(caught, *secrets):
    shown = "".join(traceback.format_exception(caught.value))
    assert not [secret for secret in secrets if secret in shown]


def test_a_table_lives_on_s3(s3, tmp_path):
    first, second = many_orders(20_000), many_orders(20_000, first=10_000)
    with s3.connect() as lake:
        table = lake.create_table("t", ORDERS, primary_key="id")
        table.write(first)
        table.write(second)
        assert len(s3.parquet_objects()) == table.files().num_rows
        table.compact(full=True)
    with s3.connect() as lake:
        for snapshot in (2, 3):
            got = in_order(lake.table("t").scan(snapshot=snapshot).to_arrow())
            assert_same(got, pa.concat_tables([first[:10_000], second]))
        for catalog_file in tmp_path.glob("catalog.db*"):
            assert s3.secret_key.encode() not in catalog_file.read_bytes()
        lake.drop_table("t")
    assert s3.parquet_objects() == []


def test_a_file_of_many_parts(s3):
    rows = many_orders(200_000, note_size=200)
    uri = f"{s3.uri}/a b+c/größe.parquet"
    lakeio.write_parquet(rows, uri, "none", s3.options)
    assert_same(pq.read_table(uri.removeprefix("s3://"), filesystem=s3.filesystem), rows)
    assert_same(lakeio.read_parquet(uri, options=s3.options).to_arrow(), rows)


def test_each_connect_sees_the_environment_of_its_moment(s3, monkeypatch):
    s3.connect().create_table("t", ORDERS).write(order_rows((1, 10)))

    def read():
        return tuples(
            lakeio.connect(s3.uri, catalog=s3.catalog, options=s3.address).table("t").scan()
        )

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.access_key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret_key)
    assert read() == [(1, 10, None)]
    lakeio.write_parquet(order_rows((1,)), f"{s3.uri}/f.parquet", options=s3.address)
    assert lakeio.read_parquet(f"{s3.uri}/f.parquet", options=s3.address).count() == 1

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", WRONG_SECRET)
    with pytest.raises(lakeio.StorageError) as caught:
        read()
    assert_no_secret(caught, WRONG_SECRET)


def test_wrong_credentials(s3):
    wrong = {"s3.secret-access-key": WRONG_SECRET}
    for attempt in (
        lambda: s3.connect(**wrong),
        lambda: lakeio.write_parquet(order_rows((1,)), f"{s3.uri}/f", options=s3.options | wrong),
        lambda: lakeio.read_parquet(f"{s3.uri}/f", options=s3.options | wrong),
    ):
        with pytest.raises(lakeio.StorageError, match=r"(?i)credentials|secret") as caught:
            attempt()
        assert_no_secret(caught, WRONG_SECRET)
    assert s3.connect().tables() == []


def test_a_missing_bucket(s3):
    uri = "s3://no-such-bucket/lake"
    for attempt in (
        lambda: lakeio.connect(uri, catalog=s3.catalog, options=s3.options),
        lambda: lakeio.write_parquet(order_rows((1,)), uri, options=s3.options),
    ):
        with pytest.raises(
            (lakeio.NotFound, lakeio.StorageError), match="no-such-bucket"
        ) as caught:
            attempt()
        assert_no_secret(caught, s3.secret_key)


def test_a_missing_object(s3):
    with pytest.raises(lakeio.NotFound, match="absent"):
        lakeio.read_parquet(f"{s3.uri}/absent.parquet", options=s3.options)


def test_a_remote_warehouse_needs_its_own_catalog(s3, tmp_path):
    with pytest.raises(lakeio.InvalidInput, match="catalog"):
        lakeio.connect(s3.uri, options=s3.options)
    s3.connect().close()
    with pytest.raises(lakeio.InvalidInput, match="catalog"):
        lakeio.connect(s3.uri, catalog=f"sqlite://{tmp_path}/other.db", options=s3.options)


@pytest.mark.parametrize(
    "options",
    [
        {"s3.secret-acess-key": WRONG_SECRET},
        {"s3.secret-access-key": WRONG_SECRET.encode()},
        {"s3.secret-access-key": WRONG_SECRET + "\ud800"},
    ],
    ids=["misspelt", "bytes", "not Unicode"],
)
def test_a_refused_option_does_not_show_its_value(warehouse, options):
    with pytest.raises(lakeio.InvalidInput) as caught:
        lakeio.connect(warehouse, options=options)
    assert_no_secret(caught, WRONG_SECRET)
