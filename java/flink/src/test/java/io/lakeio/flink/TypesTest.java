package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeio.Field;
import io.lakeio.TableDefinition;
import io.lakeio.Type;
import io.lakeio.Writer;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.runtime.typeutils.ExternalTypeInfo;
import org.apache.flink.table.types.AbstractDataType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TypesTest extends FlinkFixture {
  private static final LocalDateTime WALL_CLOCK =
      LocalDateTime.parse("1969-12-31T23:59:58.123456789");
  private static final Instant INSTANT = Instant.parse("2024-03-31T01:30:00.123456789Z");

  private final List<String> columns = new ArrayList<>();
  private final List<Object> values = new ArrayList<>();

  private void column(String type, Object value) {
    columns.add("c" + columns.size() + " " + type);
    values.add(value);
  }

  private void everyType() {
    column("BOOLEAN", true);
    column("TINYINT", Byte.MIN_VALUE);
    column("SMALLINT", Short.MIN_VALUE);
    column("INT", Integer.MIN_VALUE);
    column("BIGINT", Long.MAX_VALUE);
    column("FLOAT", Float.NaN);
    column("DOUBLE", -0.0);
    column("DECIMAL(18, 2)", new BigDecimal("-9999999999999999.99"));
    column("DECIMAL(38, 10)", new BigDecimal("-1234567890123456789012345678.0123456789"));
    column("CHAR(3)", "abc");
    column("VARCHAR(10)", "é\0😀");
    column("STRING", "long ".repeat(30_000));
    column("BINARY(2)", new byte[] {0, -1});
    column("VARBINARY(5)", new byte[] {1, 2, 3});
    column("BYTES", new byte[0]);
    column("DATE", LocalDate.parse("1900-02-28"));
    column("TIME", LocalTime.parse("23:59:59"));
    column("TIME(3)", LocalTime.parse("00:00:01"));
    column("TIMESTAMP(0)", WALL_CLOCK.withNano(0));
    column("TIMESTAMP(3)", WALL_CLOCK.withNano(123_000_000));
    column("TIMESTAMP", WALL_CLOCK.withNano(123_456_000));
    column("TIMESTAMP(9)", WALL_CLOCK);
    column("TIMESTAMP_LTZ(1)", INSTANT.minusNanos(23_456_789));
    column("TIMESTAMP_LTZ(6)", INSTANT.minusNanos(789));
    column("TIMESTAMP_LTZ(9)", INSTANT);
    column("ARRAY<VARCHAR(4)>", new String[] {"a", null, ""});
    column("ARRAY<ARRAY<BIGINT>>", new Long[][] {{1L, null}, null, {}});
    column("MAP<VARCHAR(2), DECIMAL(5, 1)>", Collections.singletonMap("k", null));
    column("MAP<INT NOT NULL, ARRAY<BOOLEAN>>", Map.of(1, new Boolean[] {false, null, true}));
    column("MULTISET<STRING>", Map.of("x", 2, "y", 1));
    column("ROW<a CHAR(1) 'a note', b ROW<c TIMESTAMP(9)>>", Row.of("z", Row.of(WALL_CLOCK)));
    column("ARRAY<ROW<a INT, b MAP<STRING, DATE>>>", new Row[] {Row.of(1, Map.of()), null});
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyTypeAndValueComesBack(boolean objectReuse) {
    configure("pipeline.object-reuse=" + objectReuse);
    everyType();
    String definition = "(" + String.join(", ", columns) + ", id INT PRIMARY KEY NOT ENFORCED)";
    sql("CREATE TABLE t " + definition);
    sql("CREATE TEMPORARY TABLE declared " + definition + " WITH ('connector' = 'datagen')");
    ResolvedSchema declared = tables.from("declared").getResolvedSchema();
    assertThat(tables.from("t").getResolvedSchema().getColumns()).isEqualTo(declared.getColumns());

    Row full = Row.join(Row.of(values.toArray()), Row.of(1));
    Row nulls = Row.join(new Row(values.size()), Row.of(2));
    DataStream<Row> input =
        streams.fromData(
            List.of(full, nulls), ExternalTypeInfo.of(declared.toPhysicalRowDataType()));
    tables.createTemporaryView("input", input);
    sql("INSERT INTO t SELECT * FROM input");
    // The source's columnar values must suit the sink too.
    sql("CREATE TABLE copied " + definition.replace("PRIMARY KEY NOT ENFORCED", "NOT NULL"));
    sql("INSERT INTO copied SELECT * FROM t /*+ OPTIONS('scan.bounded' = 'true') */");

    assertThat(batch("SELECT * FROM copied")).containsExactlyInAnyOrder(full, nulls);
  }

  @Test
  void tablesOfOtherProgramsMapSensibly() {
    List<Field> fields =
        List.of(
            Field.of("a", Type.timestamp(Type.Unit.NANOS, "")),
            Field.of("b", Type.timestamp(Type.Unit.MICROS, "Europe/Paris")),
            Field.of("c", Type.time(Type.Unit.MICROS)),
            Field.of("d", Type.INT64).withMetadata("flink.type", "VARCHAR(3)"),
            Field.of("e", Type.STRING).withMetadata("flink.type", "VARCHAR(0)"));
    try (Writer writer = lake.createTable("t", TableDefinition.of(fields)).newWriter()) {
      writer.column(0).appendLong(Long.MIN_VALUE);
      writer.column(1).appendLong(-1);
      writer.column(2).appendLong(61_000_000);
      writer.column(3).appendLong(7);
      writer.column(4).appendString("x");
      writer.endRow();
      writer.commit();
    }
    assertThat(tables.from("t").getResolvedSchema().getColumnDataTypes())
        .map(Object::toString)
        .containsExactly("TIMESTAMP(9)", "TIMESTAMP_LTZ(6)", "TIME(6)", "BIGINT", "STRING");

    batch("INSERT INTO t SELECT * FROM t");
    Row row =
        Row.of(
            LocalDateTime.parse("1677-09-21T00:12:43.145224192"),
            Instant.EPOCH.minusNanos(1000),
            LocalTime.parse("00:01:01"),
            7L,
            "x");
    assertThat(batch("SELECT * FROM t")).containsExactly(row, row);
  }

  @Test
  void deepNestingComesBack() {
    String type = "VARCHAR(3)";
    String value = "'é'";
    for (int level = 0; level < 4; level++) {
      type = "ARRAY<MAP<INT, ROW<m " + type + ">>>";
      value = "ARRAY[MAP[7, ROW(" + value + ")]]";
    }
    sql("CREATE TABLE t (v " + type + ")");
    batch("INSERT INTO t SELECT " + value);
    batch("INSERT INTO t SELECT * FROM t");
    assertThat(batch("SELECT CAST(v AS STRING) FROM t"))
        .hasSize(2)
        .containsOnly(Row.of("[{7=(".repeat(4) + "é" + ")}]".repeat(4)));
    assertRefused("CREATE TABLE u (v " + "ARRAY<".repeat(65) + "INT" + ">".repeat(65) + ")", "64");
  }

  @Test
  void otherTypesAreRefusedByName() {
    assertRefused("CREATE TABLE u AS SELECT INTERVAL '1' DAY AS pause", "INTERVAL", "column pause");
    Map<String, AbstractDataType<?>> types =
        Map.of(
            "RAW", DataTypes.RAW(Locale.class),
            "WITH TIME ZONE", DataTypes.TIMESTAMP_WITH_TIME_ZONE(3),
            "INTERVAL YEAR", DataTypes.ARRAY(DataTypes.INTERVAL(DataTypes.YEAR())),
            "NULL", DataTypes.NULL());
    types.forEach(
        (name, type) -> {
          Schema schema = Schema.newBuilder().column("odd", type).build();
          assertThat(causes(catchThrowable(() -> create("u", schema))))
              .contains("does not support", name, "column odd");
        });
    assertThat(lake.tables("default")).isEmpty();
  }

  /** For types that SQL cannot spell. */
  private void create(String name, Schema schema) throws Exception {
    ResolvedCatalogTable table =
        ((TableEnvironmentInternal) tables)
            .getCatalogManager()
            .resolveCatalogTable(CatalogTable.newBuilder().schema(schema).build());
    tables
        .getCatalog("lake")
        .orElseThrow()
        .createTable(new ObjectPath("default", name), table, false);
  }

  @Test
  void valuesThatDoNotFitNameTheirColumn() {
    sql("CREATE TABLE t (born TIMESTAMP(9))");
    assertRefused("INSERT INTO t VALUES (TIMESTAMP '9999-01-01 00:00:00')", "\"born\"", "overflow");
    sql("CREATE TABLE u (tags MAP<STRING, INT>)");
    assertRefused("INSERT INTO u VALUES (MAP[CAST(NULL AS STRING), 1])", "tags", "NULL");
    assertThat(snapshots("t") + snapshots("u")).isZero();
  }
}
