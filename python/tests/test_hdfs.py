"""A lake and a plain file on a real HDFS."""

import subprocess
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pytest

import lakeio
from conftest import server_address
from rows import ORDERS, assert_same, in_order, many_orders


@pytest.fixture
def hadoop_conf(tmp_path: Path) -> Iterator[Path]:
    """The configuration of a cluster, which ends when its input is closed."""
    command = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    command += ["-cp", server_address("LAKEIO_TEST_HDFS_CLASSPATH")]
    command += ["io.lakeio.minicluster.Cluster", str(tmp_path)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=tmp_path, text=True) as cluster:
        assert cluster.stdout
        assert cluster.stdout.readline() == "ok\n"
        yield tmp_path


def test_a_table_lives_on_hdfs(hadoop_conf: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    lakeio.connect(hadoop_conf / "local").close()  # Go has its copy of the environment by now
    monkeypatch.setenv("HADOOP_CONF_DIR", str(hadoop_conf))
    monkeypatch.setenv("HADOOP_USER_NAME", "alice")
    first, second = many_orders(2000), many_orders(2000, first=1000)
    with lakeio.connect("hdfs:///lake", catalog=f"sqlite://{hadoop_conf}/catalog.db") as lake:
        table = lake.create_table("t", ORDERS, primary_key="id")
        table.write(first)
        table.write(second)
        table.compact(full=True)
        table.expire_snapshots(retain_last=1, older_than=timedelta(0))
        assert_same(in_order(table.scan().to_arrow()), pa.concat_tables([first[:1000], second]))
        assert table.files()["path"][0].as_py().startswith("hdfs://mini/lake/")

    uri = "hdfs://mini/lake/a b+größe.parquet"
    lakeio.write_parquet(first, uri)
    assert_same(lakeio.read_parquet(uri).to_arrow(), first)
    monkeypatch.setenv("HADOOP_USER_NAME", "bob")
    with pytest.raises(lakeio.StorageError, match=r"permission denied.*bob"):
        lakeio.write_parquet(second, uri)


def test_kerberos_variables_reach_the_store(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "core-site.xml").write_text(
        "<configuration>"
        "<property><name>hadoop.security.authentication</name><value>kerberos</value></property>"
        "<property><name>dfs.namenode.kerberos.principal</name><value>nn/_HOST</value></property>"
        "</configuration>"
    )
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    monkeypatch.setenv("KRB5_CONFIG", str(tmp_path / "absent.conf"))
    with pytest.raises(lakeio.StorageError, match=r"absent\.conf"):
        lakeio.read_parquet("hdfs://127.0.0.1/a.parquet").to_arrow()
