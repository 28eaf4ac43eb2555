package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import io.lakeio.Type;
import io.lakeio.Writer;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatementTest extends WriteFixture {
  /** Tasks run in this process, and are given only what can be serialized. */
  private static final AtomicReference<Runnable> MEANWHILE = new AtomicReference<>();

  /** Makes the SQL function {@code meanwhile(x)}, which gives x and the first time does this. */
  private void meanwhile(Consumer<Table> rival) {
    MEANWHILE.set(
        () -> {
          try (Table table = lake.table("t")) {
            rival.accept(table);
          }
        });
    UDF1<Integer, Integer> function =
        value -> {
          Runnable once = MEANWHILE.getAndSet(null);
          if (once != null) {
            once.run();
          }
          return value;
        };
    spark.udf().register("meanwhile", function, DataTypes.IntegerType);
  }

  private static void write(Table table, int id, int v) {
    try (Writer writer = table.newWriter()) {
      writer.column(0).appendInt(id);
      writer.column(1).appendInt(v);
      writer.endRow();
      writer.commit();
    }
  }

  @Test
  void keysCanShiftAndSwap() {
    create("id INT, p STRING, v INT", "p", SUMS.replace("'id'", "'id,p'"));
    sql("INSERT INTO t SELECT id, 'a', id FROM range(200)");
    sql("UPDATE t SET id = id + 1");
    assertThat(rows("SELECT id - v, count(*) FROM t GROUP BY 1")).containsExactly("1|200");

    sql("DELETE FROM t WHERE id > 3");
    sql(
        "MERGE INTO t USING (SELECT * FROM VALUES (1, 2), (2, 1), (3, 7), (NULL, 3) AS s(id, new)) s ON t.id = s.id"
            + " WHEN MATCHED THEN UPDATE SET id = new"
            + " WHEN NOT MATCHED THEN INSERT (id, p, v) VALUES (new, 'a', 50)");
    assertRows("2|a|0", "1|a|1", "7|a|2", "3|a|50");

    sql("UPDATE t SET p = 'b' WHERE p = 'a' AND id = 7");
    assertRows("2|a|0", "1|a|1", "7|b|2", "3|a|50");
    assertRefused("UPDATE t SET id = nullif(id, 1)", "ull");
    assertThat(snapshots("t")).isEqualTo(5);
  }

  @Test
  void updatesCharactersAndMembersOfStructs() {
    create("id VARCHAR(3), s STRUCT<a: INT, b: STRING>", KEYED);
    sql("INSERT INTO t VALUES ('é', (1, 'x')), ('b', NULL)");
    sql("UPDATE t SET s.a = s.a + 1 WHERE id = 'é'");
    assertRows("é|[2,x]", "b|null");
  }

  @ParameterizedTest
  @ValueSource(strings = {KEYED, KEYLESS})
  void aMergeThatCannotMatchStillInserts(String kind) {
    create("id INT, v INT", kind);
    sql("INSERT INTO t VALUES (1, 1)");
    sql(
        "MERGE INTO t USING (SELECT 2 id, 2 v) s ON false"
            + " WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *");
    sql(
        "MERGE INTO t USING (SELECT id + 1 id, 3 v FROM t) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *");
    sql("UPDATE t SET v = 0 WHERE false");
    assertRows("1|1", "2|2", "3|3");
    sql("DELETE FROM t WHERE EXISTS (SELECT * FROM t WHERE v = 3)");
    assertRows();
  }

  @Test
  void aDeleteThatConvertsRunsNoJob() {
    create("id INT, v INT", KEYED);
    assertThat(rows("EXPLAIN DELETE FROM t WHERE v > 1").get(0)).contains("DeleteFromTable");
    assertThat(rows("EXPLAIN DELETE FROM t WHERE v % 2 = 1").get(0)).contains("WriteDelta");
  }

  @Test
  void rewritesOnlyTheFilesThatHoldATouchedRow() {
    create("id INT, v INT", KEYLESS);
    // The ranges of all three files overlap, so their statistics rule out none.
    sql("INSERT INTO t SELECT id % 10 * 3 + id DIV 10, 0 FROM range(0, 30, 1, 3)");
    assertThat(rows("SELECT count(*) FROM t WHERE id > 5 GROUP BY _lakeio_file"))
        .containsExactly("8", "8", "8");
    for (String statement :
        List.of(
            "UPDATE t SET v = 1 WHERE id = 10",
            "UPDATE t SET v = 2 WHERE id IN (SELECT id FROM range(11, 12))",
            "DELETE FROM t WHERE id % 100 = 12",
            "MERGE INTO t USING (SELECT id FROM range(13, 14)) s ON t.id = s.id WHEN MATCHED THEN DELETE")) {
      List<String> before = liveFiles();
      sql(statement);
      List<String> after = liveFiles();
      assertThat(before).as(statement).filteredOn(file -> !after.contains(file)).hasSize(1);
    }
    assertThat(rows("SELECT count(*), sum(id), sum(id * v) FROM t")).containsExactly("28|410|32");

    sql("UPDATE t SET v = 9 WHERE id % 100 = 77");
    sql("MERGE INTO t USING (SELECT id FROM range(1)) s ON false WHEN MATCHED THEN DELETE");
    assertThat(rows("SELECT count(*) FROM t")).containsExactly("28");
    sql("DELETE FROM t WHERE 1 = 1");
    assertRows();
  }

  @Test
  void anUpdateKeepsTheOrderOfABucket() {
    create("id INT, v INT", "'bucket-key' = 'id', 'bucket' = '2'");
    sql("INSERT INTO t VALUES (1, 3)");
    sql("INSERT INTO t VALUES (1, 1)");
    meanwhile(table -> write(table, 1, 2));
    sql("UPDATE t SET v = meanwhile(7) WHERE v = 3");
    assertThat(rows("SELECT v FROM t")).containsExactly("7", "1", "2");
  }

  @Test
  void comesBeforeTheWritesThatWereCommittedMeanwhile() {
    create("id INT, v INT", SUMS);
    sql("INSERT INTO t VALUES (1, 1), (2, 2)");
    meanwhile(
        table -> {
          write(table, 1, 5);
          write(table, 2, 7);
          table.compact(true);
          write(table, 3, 9);
        });
    sql(
        "MERGE INTO t USING (SELECT * FROM VALUES (1), (2) AS s(id)) s ON t.id = s.id"
            + " WHEN MATCHED AND s.id = 1 THEN UPDATE SET v = meanwhile(v) * 100"
            + " WHEN MATCHED THEN DELETE");
    assertRows("1|105", "2|7", "3|9");
  }

  @ParameterizedTest
  @ValueSource(strings = {KEYED, KEYLESS})
  void aRivalStatementIsAConflictThatLeavesNoFile(String kind) {
    create("id INT, v INT", kind);
    sql("INSERT INTO t SELECT id, 0 FROM range(0, 2, 1, 1)");
    long[] files = new long[1];
    meanwhile(
        table -> {
          table.delete(Filter.sql("id = 1"));
          files[0] = storedFiles();
        });
    assertRefused("UPDATE t SET v = meanwhile(v) + 1", "Conflict");
    assertRows("0|0");
    assertThat(storedFiles()).isEqualTo(files[0]);
  }

  @Test
  void keepsTheRowsThatWereAppendedMeanwhile() {
    create("id INT, v INT", KEYLESS);
    sql("INSERT INTO t SELECT id, 0 FROM range(0, 2, 1, 2)");
    meanwhile(table -> write(table, 1, 5));
    sql("UPDATE t SET v = v + 1 WHERE meanwhile(id) = 1");
    assertRows("0|0", "1|1", "1|5");
  }

  @Test
  void looksForItsFilesInTheSnapshotThatItRewrites() {
    create("id INT", KEYLESS);
    sql("INSERT INTO t VALUES (1)");
    spark
        .read()
        .format(CompactingSource.class.getName())
        .load(warehouse())
        .createOrReplaceTempView("s");
    // Had the search read a later snapshot, the statement would delete nothing.
    sql("MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN DELETE");
    assertThat(rows("SELECT id FROM t")).hasSizeGreaterThan(1).containsOnly("0");
  }

  @Test
  void neverWritesBackATimeThatSparkCannotHold() {
    Type nanos = Type.timestamp(Type.Unit.NANOS, "");
    List<Field> columns = List.of(Field.of("id", Type.INT32), Field.of("at", nanos));
    try (Table table = lake.createTable("t", TableDefinition.of(columns));
        Writer writer = table.newWriter()) {
      writer.column(0).appendInt(1);
      writer.column(1).appendLong(1001);
      writer.endRow();
      writer.commit();
    }
    spark.conf().set("spark.sql.lakeio.truncate-nanos", "true");
    assertRefused("UPDATE t SET id = 2", "nano");
    assertThat(snapshots("t")).isEqualTo(1);
  }

  @Test
  void refusesTwoMatchesOfARowAndChangesToAView() {
    create("id INT, v INT", KEYED);
    sql("INSERT INTO t VALUES (1, 1)");
    assertRefused(
        "MERGE INTO t USING (SELECT * FROM VALUES (1), (1) AS s(id)) s ON t.id = s.id"
            + " WHEN MATCHED THEN UPDATE SET v = 2",
        "MERGE_CARDINALITY_VIOLATION");
    assertRefused("INSERT INTO `t$changes` SELECT * FROM `t$changes`", "does not support");
    assertRefused("DELETE FROM `t$snapshots`", "does not support");
    assertRows("1|1");
  }
}
