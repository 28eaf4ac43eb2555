package io.lakeio.flink;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeio.Batch;
import io.lakeio.BatchStream;
import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Table;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.types.Row;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Holds the converted filters to what Flink's own code makes of the same conditions. */
class FiltersTest extends FlinkFixture {
  private static final String COLUMNS =
      "(id INT, b BOOLEAN, i TINYINT, n DECIMAL(5, 2), f FLOAT, d DOUBLE, s STRING, c CHAR(2),"
          + " x BYTES, dt DATE, tm TIME, ts TIMESTAMP(6), tz TIMESTAMP_LTZ(3), r ROW<m INT>)";

  private static final List<String> EXACT =
      List.of(
          "b",
          "NOT b",
          "b IS NOT TRUE",
          "b IS FALSE OR i = 1",
          "i < 1.5",
          "-1 >= i",
          "i <> 1000",
          "i = 1 OR i IS NULL",
          "i NOT IN (1, 2, 3)",
          IntStream.range(0, 300).mapToObj(i -> "" + 2 * i).collect(joining(",", "id IN (", ")")),
          "CAST(i AS BIGINT) > 0",
          "n BETWEEN -0.005 AND 1.5",
          "n > i",
          "s = ''",
          "s <> '😀'",
          "s > 'é'",
          "s LIKE 'a%'",
          "s NOT LIKE '%.%'",
          "s LIKE '%b'",
          "c = 'ab'",
          "x = X'80'",
          "dt < DATE '1500-03-01'",
          "tm >= TIME '12:00:00'",
          "ts <= TIMESTAMP '1969-12-31 23:59:59.999999'",
          "tz = CAST(TIMESTAMP '2026-01-01 05:30:00' AS TIMESTAMP_LTZ(3))",
          "r.m = 1",
          "r IS NULL");

  private static final List<String> ONLY_IMPLIED =
      List.of("f > 0.1", "f <= 1e-1", "d >= 0", "d < 0.0", "d = 0e0", "d > 1 OR NOT b");

  private static final List<String> LEFT_TO_FLINK =
      List.of(
          "d <> 0",
          "i < 1e0",
          "CAST(n AS INT) = 1",
          "i = 1 OR s LIKE 'a_b'",
          "s LIKE 'a\\%'",
          "s LIKE 'a!%%' ESCAPE '!'",
          "s < '😀'",
          "CAST(s AS VARCHAR(1)) = 'a'",
          "x > X'7f'");

  private final List<ResolvedExpression> offered = new ArrayList<>();

  @BeforeEach
  void fill() {
    sql("CREATE TABLE t " + COLUMNS);
    String texts =
        "(1, 'true', '1', '1.50', '0.1', '-0.0', 'a.b', 'ab', '1500-02-28', '12:00:00',"
            + " '1969-12-31 23:59:59.999999', '2026-01-01 05:30:00', X'80'),"
            + " (2, 'false', '-128', '-0.01', 'NaN', 'NaN', '😀', 'a', '2026-01-31', '11:59:59',"
            + " '1970-01-01 00:00:00', '2026-01-01 00:00:00', X'7f'),"
            + " (3, 'false', '2', '0', '-1', '0', '', 'b', '1500-03-01', '00:00:00',"
            + " '0001-01-01 00:00:00', '2026-01-01 11:00:00', X'8000')";
    batch(
        "INSERT INTO t SELECT id, CAST(b AS BOOLEAN), CAST(i AS TINYINT), CAST(n AS DECIMAL(5, 2)),"
            + " CAST(f AS FLOAT), CAST(d AS DOUBLE), s, CAST(c AS CHAR(2)), x, CAST(dt AS DATE),"
            + " CAST(tm AS TIME), CAST(ts AS TIMESTAMP(6)), CAST(tz AS TIMESTAMP_LTZ(3)), ROW(id)"
            + " FROM (VALUES "
            + texts
            + ") AS v(id, b, i, n, f, d, s, c, dt, tm, ts, tz, x)");
    batch("INSERT INTO t (id) VALUES (4)");
  }

  @Test
  @SuppressWarnings("deprecation") // The other ways to add a catalog need a service file.
  void filtersKeepTheRowsThatFlinkKeeps() {
    tables.registerCatalog("spy", new SpyCatalog());
    sql("CREATE TABLE spy.`default`.t " + COLUMNS + " WITH ('connector' = 'spy')");
    List<String> conditions =
        Stream.of(EXACT, ONLY_IMPLIED, LEFT_TO_FLINK).flatMap(List::stream).collect(toList());
    List<Row> answers = batch("SELECT " + String.join(", ", conditions) + ", id FROM t");
    List<Field> columns = definition("t").columns();

    SoftAssertions softly = new SoftAssertions();
    for (String condition : conditions) {
      offered.clear();
      tables.explainSql("SELECT * FROM spy.`default`.t WHERE " + condition);
      List<Filter> exact = new ArrayList<>();
      List<Filter> implied = new ArrayList<>();
      for (ResolvedExpression part : offered) {
        Filters.exact(part, columns).ifPresent(exact::add);
        Filters.implied(part, columns).ifPresent(implied::add);
      }
      List<Integer> kept =
          answers.stream()
              .filter(row -> Boolean.TRUE.equals(row.getField(conditions.indexOf(condition))))
              .map(row -> row.<Integer>getFieldAs(conditions.size()))
              .collect(toList());
      String as = condition + " as " + offered;
      softly.assertThat(ids(Filter.and(implied))).as(as).containsAll(kept);
      softly.assertThat(implied.isEmpty()).as(as).isEqualTo(LEFT_TO_FLINK.contains(condition));
      softly.assertThat(exact.isEmpty()).as(as).isEqualTo(!EXACT.contains(condition));
      if (!exact.isEmpty()) {
        softly.assertThat(ids(Filter.and(exact))).as(as).hasSameElementsAs(kept);
      }
    }
    softly.assertAll();

    assertPartitionsAreNamedByText(columns);
  }

  private void assertPartitionsAreNamedByText(List<Field> columns) {
    Map<String, String> second =
        Map.of(
            "b", "FALSE",
            "i", "-128",
            "n", "-1E-2",
            "s", "😀",
            "c", "a",
            "dt", "2026-01-31",
            "tm", "11:59:59",
            "ts", "1970-01-01 00:00:00");
    assertThat(ids(Filters.partition(second, columns))).containsExactly(2);
    assertThat(ids(Filters.partition(Collections.singletonMap("s", null), columns)))
        .containsExactly(4);
    assertThatThrownBy(() -> Filters.partition(Map.of("n", "1.505"), columns))
        .hasMessageContaining("DECIMAL(5, 2)");
    assertThatThrownBy(() -> Filters.partition(Map.of("tz", "2026-01-01 00:00:00"), columns))
        .hasMessageContaining("column tz");
  }

  private List<Integer> ids(Filter filter) {
    List<Integer> ids = new ArrayList<>();
    try (Table table = lake.table("t");
        BatchStream rows = table.scan().columns(List.of("id")).filter(filter).read()) {
      for (Batch next = rows.next(); next != null; next = rows.next()) {
        try (Batch batch = next) {
          IntStream.range(0, batch.size()).forEach(row -> ids.add(batch.column(0).getInt(row)));
        }
      }
    }
    return ids;
  }

  private final class SpyCatalog extends GenericInMemoryCatalog {
    SpyCatalog() {
      super("spy");
    }

    @Override
    public Optional<Factory> getFactory() {
      return Optional.of(new Spy());
    }
  }

  /** A source without rows, which notes the conditions that the planner offers it. */
  private final class Spy
      implements DynamicTableSourceFactory, ScanTableSource, SupportsFilterPushDown {
    @Override
    public Result applyFilters(List<ResolvedExpression> filters) {
      offered.clear();
      offered.addAll(filters);
      return Result.of(List.of(), filters);
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
      return SourceProvider.of(
          new DataGeneratorSource<RowData>(n -> null, 0, TypeInformation.of(RowData.class)));
    }

    @Override
    public ChangelogMode getChangelogMode() {
      return ChangelogMode.insertOnly();
    }

    @Override
    public DynamicTableSource copy() {
      return this;
    }

    @Override
    public String asSummaryString() {
      return "spy";
    }

    @Override
    public DynamicTableSource createDynamicTableSource(DynamicTableFactory.Context context) {
      return this;
    }

    @Override
    public String factoryIdentifier() {
      return "spy";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
      return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
      return Set.of();
    }
  }
}
