package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Alteration;
import io.lakeio.Field;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import io.lakeio.Type;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

class AlterTest extends FlinkFixture {
  private ResolvedSchema schema() {
    return tables.from("t").getResolvedSchema();
  }

  private void alterElsewhere(Alteration... alterations) {
    try (Table table = lake.table("t")) {
      table.alter(List.of(alterations));
    }
  }

  @Test
  void optionsAreSetAndReset() {
    sql("CREATE TABLE t (region STRING, ts TIMESTAMP(3)) PARTITIONED BY (region)");
    sql(
        "ALTER TABLE t SET ('write-only' = 'true', 'consumer-id' = 'etl', 'comment' = 'hello',"
            + " 'partition-by' = 'hour(ts), region')");
    assertThat(definition("t").options()).isEqualTo(Map.of("write-only", "true"));
    assertThat(definition("t").properties()).isEqualTo(Map.of("flink.consumer-id", "etl"));
    assertThat(showCreate("t"))
        .contains("COMMENT 'hello'", "'consumer-id' = 'etl'", "'hour(ts), region'");

    String before = showCreate("t");
    assertRefused("ALTER TABLE t SET ('consumer-id' = 'x', 'write-onl' = 'x')", "write-only");
    assertRefused("ALTER TABLE t RESET ('write-only', 'scan.mod')", "scan.mode");
    assertThat(showCreate("t")).isEqualTo(before);

    sql(
        "ALTER TABLE t RESET ('write-only', 'consumer-id', 'comment', 'partition-by', 'scan.mode')");
    assertThat(showCreate("t")).contains("PARTITIONED BY (`region`)").doesNotContain("'");
    assertThat(definition("t").partitionBy()).containsExactly("region");
  }

  @Test
  void aTableIsRenamed() {
    sql("CREATE TABLE a (id INT)");
    sql("CREATE TABLE b (id INT)");
    assertRefused("ALTER TABLE a RENAME TO b", "already exists");
    sql("ALTER TABLE a RENAME TO c");
    sql("ALTER TABLE IF EXISTS a RENAME TO d");
    assertThat(lake.tables("default")).containsExactly("default.b", "default.c");
  }

  @Test
  void columnsChangeUnderTheirRows() {
    sql("CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, a INT NOT NULL, b VARCHAR(2), gone INT)");
    batch("INSERT INTO t VALUES (1, 2, 'b', 4)");
    sql("ALTER TABLE t ADD (c VARCHAR(5) COMMENT 'new' FIRST, d AS id + 1, `e.f` INT AFTER d)");
    sql("ALTER TABLE t DROP gone");
    sql("ALTER TABLE t RENAME b TO text");
    sql("ALTER TABLE t RENAME d TO next_id");
    sql(
        "ALTER TABLE t MODIFY (id BIGINT, a DECIMAL(12, 1) COMMENT 'wide' AFTER text, text STRING)");
    sql("ALTER TABLE t ADD gone INT");
    assertThat(schema().getColumns())
        .map(Object::toString)
        .containsExactly(
            "`c` VARCHAR(5) COMMENT 'new'",
            "`id` BIGINT NOT NULL",
            "`text` STRING",
            "`a` DECIMAL(12, 1) COMMENT 'wide'",
            "`next_id` BIGINT NOT NULL AS `id` + 1",
            "`e.f` INT",
            "`gone` INT");

    batch("INSERT INTO t VALUES ('c', 5000000000, 'long text', CAST(NULL AS INT), 6, 7)");
    assertThat(batch("SELECT * FROM t"))
        .containsExactlyInAnyOrder(
            Row.of(null, 1L, "b", new BigDecimal("2.0"), 2L, null, null),
            Row.of("c", 5_000_000_000L, "long text", null, 5_000_000_001L, 6, 7));
  }

  @Test
  void membersChangeThroughTheTypeOfTheirColumn() {
    sql("CREATE TABLE t (r ARRAY<ROW<a INT, b CHAR(1), c INT>>, m MAP<STRING, FLOAT>)");
    batch("INSERT INTO t SELECT ARRAY[ROW(1, 'b', 3)], MAP['k', CAST(0.5 AS FLOAT)]");
    assertRefused("ALTER TABLE t MODIFY r ARRAY<ROW<a INT, b CHAR(1), d INT>>", "[c]", "rename");
    sql("ALTER TABLE t MODIFY r ARRAY<ROW<b STRING, a BIGINT>>");
    sql("ALTER TABLE t MODIFY (r ARRAY<ROW<n INT, b STRING, a BIGINT>>, m MAP<STRING, DOUBLE>)");
    assertThat(batch("SELECT * FROM t"))
        .containsExactly(Row.of(new Row[] {Row.of(null, "b", 1L)}, Map.of("k", 0.5)));
  }

  @Test
  void aRefusedStatementChangesNothing() {
    sql("CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, a BIGINT, s VARCHAR(9), c AS id + 1)");
    String before = showCreate("t");
    assertRefused("ALTER TABLE t ADD (x INT, y INT NOT NULL)", "\"y\" must be nullable");
    assertRefused("ALTER TABLE t ADD (x INT, y INT METADATA)", "METADATA");
    assertRefused("ALTER TABLE t MODIFY (s STRING, a INT)", "InvalidInput", "\"a\"");
    assertRefused("ALTER TABLE t MODIFY s VARCHAR(8)", "can only widen");
    assertRefused("ALTER TABLE t MODIFY a BIGINT NOT NULL", "cannot become NOT NULL");
    assertRefused("ALTER TABLE t MODIFY a AS id * 2", "stored and computed");
    assertRefused("ALTER TABLE t MODIFY c INT", "stored and computed");
    assertRefused("ALTER TABLE t DROP PRIMARY KEY", "changing a primary key");
    assertRefused("ALTER TABLE t SET ('bucket' = '9')", "rescale");
    assertThat(showCreate("t")).isEqualTo(before);
  }

  @Test
  void aNewColumnTakesTheMergeOptionsThatWaitedForIt() {
    sql("CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED) WITH ('merge-engine' = 'aggregation')");
    sql("ALTER TABLE t SET ('on-add.fields.n.aggregate-function' = 'sum')");
    sql("ALTER TABLE t ADD other INT");
    assertThat(showCreate("t")).contains("on-add.fields.n");
    sql("ALTER TABLE t ADD n INT");
    assertThat(showCreate("t")).contains("'fields.n.aggregate-function'").doesNotContain("on-add");
    batch("INSERT INTO t VALUES (1, 2, 2), (1, 2, 3)");
    assertThat(batch("SELECT * FROM t")).containsExactly(Row.of(1, 2, 5));
  }

  @Test
  void whatOtherProgramsDeclaredStays() {
    Field paris =
        Field.of("ts", Type.timestamp(Type.Unit.MICROS, "Europe/Paris")).withMetadata("k", "v");
    lake.createTable("t", TableDefinition.of(List.of(paris)).withProperties(Map.of("p", "q")))
        .close();
    sql("ALTER TABLE t MODIFY ts TIMESTAMP_LTZ(6) COMMENT 'when'");
    Field stored = definition("t").columns().get(0);
    assertThat(stored.type()).isEqualTo(paris.type());
    assertThat(stored.metadata()).containsAllEntriesOf(Map.of("k", "v", "comment", "when"));
    assertThat(definition("t").properties()).isEqualTo(Map.of("p", "q"));
  }

  @Test
  void aWatermarkComesAndGoes() {
    sql("CREATE TABLE t (a TIMESTAMP(3), b AS a + INTERVAL '1' DAY)");
    sql("ALTER TABLE t ADD WATERMARK FOR a AS a");
    sql("ALTER TABLE t MODIFY (b AS a + INTERVAL '2' DAY, WATERMARK FOR b AS b)");
    assertThat(showCreate("t")).contains("INTERVAL '2' DAY", "WATERMARK FOR `b` AS `b`");
    sql("ALTER TABLE t DROP WATERMARK");
    sql("ALTER TABLE t DROP b");
    assertThat(definition("t").properties()).isEmpty();
  }

  @Test
  void expressionsOutliveChangesByOtherPrograms() {
    sql(
        "CREATE TABLE t (n INT, r ROW<x INT, y INT>, ts TIMESTAMP(3), twice AS n * 2, x AS r.x,"
            + " later AS ts + INTERVAL '1' DAY, quoted AS '`n`', WATERMARK FOR later AS later)");
    alterElsewhere(
        Alteration.addColumn(Field.of("more", Type.STRING)),
        Alteration.widenColumn("n", Type.INT64),
        Alteration.dropColumn("r.y"));
    assertThat(schema().getColumnNames())
        .containsExactly("n", "r", "ts", "twice", "x", "later", "quoted", "more");
    assertThat(schema().getWatermarkSpecs()).hasSize(1);
    assertThat(TestLog.lines()).noneMatch(line -> line.contains("shown without"));

    alterElsewhere(
        Alteration.dropColumn("n"),
        Alteration.addColumn(Field.of("n", Type.DATE)),
        Alteration.renameColumn("r.x", "z"),
        Alteration.renameColumn("ts", "time"));
    assertThat(schema().getColumnNames())
        .containsExactlyInAnyOrder("n", "r", "time", "quoted", "more");
    assertThat(schema().getWatermarkSpecs()).isEmpty();
    assertThat(TestLog.lines())
        .anyMatch(line -> line.contains("without its computed column twice"))
        .anyMatch(line -> line.contains("without its watermark for later"));

    alterElsewhere(
        Alteration.renameColumn("time", "ts"), Alteration.renameColumn("more", "quoted"));
    assertThat(schema().getWatermarkSpecs()).hasSize(1);
    assertThat(schema().getColumn("quoted").orElseThrow().isPhysical()).isTrue();
    sql("DROP TABLE t");
    assertThat(lake.tables("default")).isEmpty();
  }
}
