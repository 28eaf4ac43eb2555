package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeio.Table;
import io.lakeio.flink.FaultySink.Point;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OverwriteTest extends FlinkFixture {
  private static final String STATIC = " /*+ OPTIONS('dynamic-partition-overwrite' = 'false') */ ";

  /** Runs a statement, which must make one snapshot with these values of the first column. */
  private void assertLeaves(String statement, Integer... ids) {
    long before = snapshots("t");
    batch(statement);
    assertThat(StoredRows.of(lake, "t"))
        .as(statement)
        .map(row -> row.<Integer>getFieldAs(0))
        .containsExactlyInAnyOrder(ids);
    assertThat(snapshots("t")).as(statement).isEqualTo(before + 1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", ", PRIMARY KEY (id, a, b) NOT ENFORCED"})
  void partitionsAreReplacedByNameOrByTheirRows(String key) {
    sql("CREATE TABLE t (id INT, a STRING, b INT" + key + ") PARTITIONED BY (a, b)");
    assertLeaves(
        "INSERT INTO t VALUES (1, 'x', 1), (2, 'x', 2), (3, 'it''s', 1), (4, 'z', 1)", 1, 2, 3, 4);
    assertLeaves("INSERT OVERWRITE t VALUES (5, 'x', 1), (6, 'w', 1)", 5, 2, 3, 4, 6);
    assertLeaves("INSERT OVERWRITE t PARTITION (a = 'x') VALUES (7, 2)", 5, 7, 3, 4, 6);
    assertLeaves("INSERT OVERWRITE t" + STATIC + "PARTITION (a = 'x') VALUES (8, 3)", 8, 3, 4, 6);
    assertLeaves(
        "INSERT OVERWRITE t PARTITION (a = 'z', b = 1) SELECT id + 10 FROM t WHERE b = 3",
        8,
        3,
        18,
        6);
    assertLeaves(
        "INSERT OVERWRITE t PARTITION (a = 'it''s', b = 1) SELECT id FROM t WHERE id < 0",
        8,
        18,
        6);

    long before = snapshots("t");
    batch("INSERT OVERWRITE t SELECT * FROM t WHERE id < 0");
    assertThat(snapshots("t")).isEqualTo(before);
    assertLeaves("INSERT OVERWRITE t" + STATIC + "SELECT * FROM t WHERE FALSE");
  }

  @Test
  void aWholeTableIsReplacedOrEmptied() {
    sql("CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED)");
    assertLeaves("INSERT OVERWRITE t VALUES (1), (2)", 1, 2);
    assertLeaves("INSERT OVERWRITE t SELECT id + 1 FROM t", 2, 3);
    assertLeaves("TRUNCATE TABLE t");
    assertLeaves("INSERT INTO t VALUES (4)", 4);
    assertLeaves("INSERT OVERWRITE t SELECT * FROM t WHERE FALSE");
  }

  @Test
  void onlyBatchModeOverwrites() throws Exception {
    sql("CREATE TABLE t (id INT)");
    sql("INSERT INTO t VALUES (1)");
    assertRefused("INSERT OVERWRITE t VALUES (2)", "execution.runtime-mode=batch");
    assertThatThrownBy(this::overwriteByStream).hasMessageContaining("runtime-mode=batch");

    configure("execution.runtime-mode=batch");
    overwriteByStream();
    assertThat(StoredRows.of(lake, "t")).containsExactly(Row.of(3));
  }

  private void overwriteByStream() throws Exception {
    new LakeSinkBuilder(lakeSettings, "t")
        .overwrite()
        .writeRows(streams.fromData(Types.ROW(Types.INT), Row.of(3)));
    streams.execute();
  }

  @Test
  void anOverwriteThatFailsAfterItsCommitCommitsOnce() throws Exception {
    sql(Folding.createTable());
    sql("INSERT INTO t VALUES (-1, 1, 1)");
    configure(
        "execution.runtime-mode=batch",
        "restart-strategy.type=fixed-delay",
        "restart-strategy.fixed-delay.delay=10 ms");
    try (Table table = lake.table("t")) {
      WriteOperation overwrite =
          WriteOperation.overwrite(table.describe(), Map.of(), new Configuration());
      Folding.rows(streams.fromSequence(1, Folding.ROWS).setParallelism(1))
          .sinkTo(new FaultySink(lakeSettings, table.describe(), overwrite));
    }
    FaultySink.FAIL_AT.set(Point.AFTER_COMMIT);
    streams.execute();

    assertThat(FaultySink.FAIL_AT).as("the committer failed").hasValue(null);
    assertThat(snapshots("t")).isEqualTo(2);
    Folding.assertComplete(lake);
  }
}
