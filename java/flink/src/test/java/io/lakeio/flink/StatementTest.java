package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeio.Table;
import io.lakeio.Writer;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** UPDATE and DELETE. Arithmetic in a condition keeps a DELETE from being pushed down. */
class StatementTest extends FlinkFixture {
  private static final String KEYED = "(id INT PRIMARY KEY NOT ENFORCED, v INT)";
  private static final String KEYLESS = "(id INT, v INT)";
  private static final String SUMS =
      KEYED + " WITH ('merge-engine' = 'aggregation', 'fields.v.aggregate-function' = 'sum')";

  /** Holds a statement between its read and its commit. */
  public static final class Gate extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    static volatile CountDownLatch reached;
    static volatile CountDownLatch open;

    public Integer eval(Integer value) throws InterruptedException {
      reached.countDown();
      open.await();
      return value;
    }
  }

  @BeforeEach
  void useBatchMode() {
    configure("execution.runtime-mode=batch");
  }

  /** Commits pairs of id and v, without the cost of a job. */
  private void write(Integer... values) {
    try (Table table = lake.table("t");
        Writer writer = table.newWriter()) {
      for (int i = 0; i < values.length; i++) {
        if (values[i] == null) {
          writer.column(i % 2).appendNull();
        } else {
          writer.column(i % 2).appendInt(values[i]);
        }
        if (i % 2 == 1) {
          writer.endRow();
        }
      }
      writer.commit();
    }
  }

  private List<Row> stored() {
    return StoredRows.of(lake, "t");
  }

  private long jobs() throws Exception {
    return TestCluster.get().listJobs().get().size();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        KEYLESS,
        KEYED + " WITH ('ignore-delete' = 'true')",
        KEYED + " WITH ('sequence.field' = 'v')",
        KEYED + " WITH ('merge-engine' = 'partial-update')",
        KEYED + " WITH ('merge-engine' = 'first-row')",
        SUMS
      })
  void statementsActOnMergedRowsPastTheEngine(String definition) throws Exception {
    sql("CREATE TABLE t " + definition);
    write(1, 10, 2, 20, 3, null);
    write(4, 40, 5, 50, 6, 60);

    sql("UPDATE t SET v = NULLIF(v - 10, 10) WHERE v < 30");
    sql("DELETE FROM t WHERE v + 1 = 41");
    long jobs = jobs();
    sql("DELETE FROM t WHERE v > 55");
    assertThat(jobs()).as("a filter needs no job").isEqualTo(jobs);
    assertThat(snapshots("t")).isEqualTo(5);

    write(4, 1, 6, 2);
    assertThat(stored())
        .containsExactlyInAnyOrder(
            Row.of(1, 0),
            Row.of(2, null),
            Row.of(3, null),
            Row.of(4, 1),
            Row.of(5, 50),
            Row.of(6, 2));
  }

  @ParameterizedTest
  @ValueSource(strings = {KEYED, KEYLESS})
  void subQueriesMayReadTheSameTable(String definition) {
    sql("CREATE TABLE t " + definition);
    sql("DELETE FROM t WHERE id + 1 = 2");
    write(1, 2, 2, 30, 3, 1);
    write(4, 4, 5, 50, 6, null);

    sql("DELETE FROM t WHERE id IN (SELECT v FROM t) AND id <> 4");
    assertThat(stored()).map(row -> row.getField(0)).containsExactlyInAnyOrder(3, 4, 5, 6);
    sql("UPDATE t SET v = -v WHERE v > (SELECT MIN(v) FROM t)");
    sql("DELETE FROM t WHERE EXISTS (SELECT 1 FROM t AS other WHERE other.v = -t.id)");
    assertThat(stored()).containsExactlyInAnyOrder(Row.of(3, 1), Row.of(5, -50), Row.of(6, null));

    long before = snapshots("t");
    sql("UPDATE t SET v = 0 WHERE id + 1 = 0");
    sql("UPDATE t SET v = 0 WHERE FALSE");
    sql("DELETE FROM t WHERE FALSE");
    sql("DELETE FROM t WHERE v NOT IN (1, CAST(NULL AS INT))");
    assertThat(snapshots("t")).isEqualTo(before);
    sql("UPDATE t SET v = id");
    assertThat(stored()).containsExactlyInAnyOrder(Row.of(3, 3), Row.of(5, 5), Row.of(6, 6));
    sql("DELETE FROM t WHERE id + 1 > 0");
    assertThat(stored()).isEmpty();
  }

  @Test
  void aKeylessRowMayMoveToAnotherPartitionAndKeepsItsNestedValues() {
    sql(
        "CREATE TABLE t (tags MAP<STRING, ARRAY<INT>>, city STRING, n INT NOT NULL)"
            + " PARTITIONED BY (city)");
    sql(
        "INSERT INTO t SELECT MAP[city, ARRAY[n, n]], city, n"
            + " FROM (VALUES ('Oslo', 1), ('Oslo', 1), ('Oslo', 2), ('Rome', 3)) AS v (city, n)");
    sql("UPDATE t SET city = 'Rome' WHERE city = 'Oslo' AND n = 1");
    assertThat(sql("SELECT city, n, tags['Oslo'][2] FROM t"))
        .containsExactlyInAnyOrder(
            Row.of("Rome", 1, 1), Row.of("Rome", 1, 1),
            Row.of("Oslo", 2, 2), Row.of("Rome", 3, null));
    sql("DELETE FROM t");
    assertThat(stored()).isEmpty();
  }

  @Test
  void rowsKeepTheirPlaceInAnOrderedTable() {
    sql("CREATE TABLE t " + KEYLESS + " WITH ('bucket' = '2', 'bucket-key' = 'id')");
    write(1, 5, 1, 4, 1, 9);
    write(1, 3, 1, 8);
    write(1, 2);
    sql("UPDATE t SET v = v * 10 WHERE v = 4 OR v = 3");
    sql("DELETE FROM t WHERE v + 1 = 10");
    assertThat(stored()).map(row -> row.getField(1)).containsExactly(5, 40, 30, 8, 2);
  }

  @Test
  void aKeyedDeleteLeavesOutColumnsThatCannotBeNull() {
    sql("CREATE TABLE t (v INT NOT NULL, twice AS v * 2, id INT PRIMARY KEY NOT ENFORCED)");
    write(10, 1, 20, 2, 30, 3);
    sql("DELETE FROM t WHERE twice = 20");
    sql("UPDATE t SET v = twice WHERE id = 2");
    assertThat(stored()).containsExactlyInAnyOrder(Row.of(40, 2), Row.of(30, 3));
    assertRefused("UPDATE t SET id = 9", "key column \"id\"");
    assertRefused("UPDATE t SET v = NULLIF(v, 30)", "NOT NULL");
    assertThat(snapshots("t")).isEqualTo(3);
  }

  @Test
  void aKeylessTableWithComputedColumnsTakesOnlyFilters() {
    sql("CREATE TABLE t (id INT, twice AS id * 2, v INT)");
    write(1, 10, 2, 20);
    assertRefused("DELETE FROM t WHERE twice = 2", "computed column");
    assertRefused("UPDATE t SET v = 0", "computed column");
    sql("DELETE FROM t WHERE v = 10");
    assertThat(stored()).containsExactly(Row.of(2, 20));
  }

  /** Commits when the planner folds it, which is after the statement chose its snapshot. */
  public static final class Meddle extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    static final AtomicReference<Runnable> ONCE = new AtomicReference<>();

    public Integer eval() {
      ONCE.getAndSet(() -> {}).run();
      return 2;
    }
  }

  @Test
  void scansThatThePlannerMergesKeepTheSnapshotOfTheirStatement() {
    sql("CREATE TABLE t " + SUMS);
    write(1, 10, 2, 1);
    Meddle.ONCE.set(() -> write(1, 5));
    tables.createTemporarySystemFunction("meddle", Meddle.class);
    sql("UPDATE t SET v = v * meddle() WHERE id IN (SELECT v FROM t)");
    assertThat(stored()).containsExactlyInAnyOrder(Row.of(1, 25), Row.of(2, 1));
  }

  private TableResult startHeldUpdate() throws InterruptedException {
    Gate.reached = new CountDownLatch(1);
    Gate.open = new CountDownLatch(1);
    tables.createTemporarySystemFunction("gate", Gate.class);
    TableResult update = tables.executeSql("UPDATE t SET v = gate(v) * 2");
    Gate.reached.await();
    return update;
  }

  @Test
  void anUpdateTakesEffectBeforeWhatWasWrittenSinceItRead() throws Exception {
    sql("CREATE TABLE t " + SUMS);
    write(1, 10);
    TableResult update = startHeldUpdate();
    write(1, 1, 2, 2);
    Gate.open.countDown();
    update.await();
    assertThat(stored()).containsExactlyInAnyOrder(Row.of(1, 21), Row.of(2, 2));
  }

  @ParameterizedTest
  @ValueSource(strings = {KEYED, KEYLESS})
  void anUpdateDoesNotBringBackWhatWasDeletedSinceItRead(String definition) throws Exception {
    sql("CREATE TABLE t " + definition);
    write(1, 10, 2, 20);
    TableResult update = startHeldUpdate();
    sql("DELETE FROM t WHERE id = 1");
    Gate.open.countDown();
    assertThatThrownBy(update::await).hasStackTraceContaining("Conflict");
    assertThat(stored()).containsExactly(Row.of(2, 20));
  }
}
