package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Table;
import java.time.Duration;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class HistoryTest extends SparkFixture {
  @BeforeEach
  void commitThreeTimes() {
    sql("CREATE TABLE t (id INT, v STRING) TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '2')");
    sql("INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    sql("INSERT INTO t VALUES (1, 'c'), (3, 'd')");
    sql("DELETE FROM t WHERE id = 2");
    lake.table("t").history().createTag("first", 1);
  }

  private List<String> read(String table, String option, String value) {
    return rows(spark.read().option(option, value).table(table));
  }

  @Test
  void aSnapshotIsReadWithTheColumnsThatItHad() {
    assertThat(read("t", "scan.tag-name", "first")).containsExactlyInAnyOrder("1|a", "2|b");
    sql("ALTER TABLE t ADD COLUMN extra INT");
    String time = rows("SELECT string(time) FROM `t$snapshots` WHERE id = 1").get(0);
    for (String version :
        List.of("VERSION AS OF 1", "VERSION AS OF 'first'", "TIMESTAMP AS OF '" + time + "'")) {
      assertThat(rows("SELECT * FROM t " + version)).containsExactlyInAnyOrder("1|a", "2|b");
    }
    assertThat(rows(spark.read().format("lakeio").option("versionAsOf", 1).load("t")))
        .containsExactlyInAnyOrder("1|a", "2|b");
    assertThat(rows("SELECT a.v, b.v FROM t VERSION AS OF 1 a JOIN t b USING (id)"))
        .containsExactly("a|c");

    assertThat(read("t", "scan.snapshot-id", "1"))
        .containsExactlyInAnyOrder("1|a|null", "2|b|null");
    assertRefused("SELECT * FROM t VERSION AS OF 9", "NotFound");
    assertRefused("SELECT * FROM t VERSION AS OF 'absent'", "absent");
    assertFails(() -> read("t", "startingVersion", "1"), "no option startingversion");
  }

  @Test
  void eachDataFrameOfAQueryKeepsItsOwnOptions() {
    Dataset<Row> old = spark.read().option("scan.snapshot-id", "1").table("t");
    assertThat(rows(spark.table("t").except(old))).containsExactlyInAnyOrder("1|c", "3|d");
  }

  @Test
  void changesComeCommitByCommitOrAsTheRowsThatAreNew() {
    assertThat(rows("SELECT * FROM `t$changes`"))
        .containsExactlyInAnyOrder(
            "1|a|+I|1", "2|b|+I|1", "1|a|-U|2", "1|c|+U|2", "3|d|+I|2", "2|b|-D|3");
    assertThat(read("`t$changes`", "incremental-between", "2,3")).containsExactly("2|b|-D|3");
    assertThat(rows("SELECT count(*) FROM default.t.changes WHERE _change_type = '+I'"))
        .containsExactly("3");
    assertThat(read("t", "incremental-between", "first,3")).containsExactlyInAnyOrder("1|c", "3|d");
    assertThat(spark.read().option("incremental-between", "1,3").table("t").count()).isEqualTo(2);
    assertThat(read("t", "incremental-between", "3,3")).isEmpty();
    assertFails(() -> read("t", "incremental-between", "3,1"), "older snapshot first");
    assertFails(() -> read("t", "incremental-between", "3"), "two snapshots or tags");
  }

  @Test
  void aConditionOnTheSnapshotReachesPastWhatHasExpired() {
    Table table = lake.table("t");
    table.history().dropTag("first");
    table.history().expireSnapshots(2, Duration.ZERO);
    assertRefused("SELECT * FROM `t$changes`", "SnapshotExpired");
    assertRefused("SELECT * FROM t VERSION AS OF 1", "SnapshotExpired");
    for (String range : List.of("> 2", "= 3", "BETWEEN 3 AND 99")) {
      assertThat(rows("SELECT id FROM `t$changes` WHERE _snapshot " + range)).containsExactly("2");
    }
    assertThat(rows("SELECT id FROM `t$changes` WHERE _snapshot < 1")).isEmpty();
  }

  @Test
  void aSystemTableAppliesAnOptionOrRefusesIt() {
    assertThat(read("`t$files`", "scan.tag-name", "first"))
        .containsExactlyInAnyOrderElementsOf(rows("SELECT * FROM `t$files` VERSION AS OF 1"));
    assertFails(() -> read("`t$files`", "incremental-between", "1,2"), "leave out the option");
    assertFails(() -> read("`t$tags`", "scan.snapshot-id", "1"), "leave out the option");
    assertFails(() -> read("`t$files`", "snapshot-id", "1"), "no option snapshot-id");
  }

  @Test
  void systemTablesDescribeTheTable() {
    lake.table("t").history().setConsumer("etl", 2);
    assertThat(rows("SELECT id FROM `T$Snapshots`")).containsExactly("1", "2", "3");
    assertThat(rows("SELECT sum(rows) FROM `t$files` VERSION AS OF 1")).containsExactly("2");
    assertThat(rows("SELECT rows FROM `t$partitions`"))
        .isEqualTo(rows("SELECT sum(rows) FROM default.t.files"));
    assertThat(rows("SELECT name, snapshot FROM `t$tags`")).containsExactly("first|1");
    assertThat(rows("SELECT name, snapshot FROM `t$consumers`")).containsExactly("etl|2");
    assertRefused("SELECT * FROM `t$tags` VERSION AS OF 1", "no past versions");
    assertRefused("SELECT * FROM `t$other`", "TABLE_OR_VIEW_NOT_FOUND");
    sql("DROP TABLE IF EXISTS `t$files`");
    assertThat(lake.tables("default")).containsExactly("default.t");
  }
}
