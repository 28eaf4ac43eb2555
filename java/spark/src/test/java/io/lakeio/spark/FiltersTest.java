package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.util.V2ExpressionBuilder;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Holds the library's answer to a translated condition to Spark's own, for TRUE and for FALSE. */
class FiltersTest extends SparkFixture {
  private static final int ROWS = 60;

  private record Column(String name, List<String> values) {
    Column(String name, String... values) {
      this(name, List.of(values));
    }

    String pick(Random random) {
      return values.get(random.nextInt(values.size()));
    }
  }

  private static final List<Column> COLUMNS =
      List.of(
          new Column("flag", "true", "false"),
          new Column("tiny", "-128Y", "0Y", "127Y"),
          new Column("big", "-9223372036854775808L", "1L", "9007199254740993L"),
          new Column("f", "0.1F", "float('-0')", "0F", "float('NaN')", "float('-inf')", "1e-45F"),
          new Column("d", "0.1D", "double('-0')", "0D", "double('NaN')", "double('inf')", "1e308"),
          new Column("money", "-1.50", "0.01", "9.99"),
          new Column(
              "`a.b`", "''", "'a'", "'a%'", "'a_!'", "'A\\\\'", "'é'", "'\\uFFFD'", "'😀\\n'"),
          new Column("bytes", "X''", "X'00'", "X'7F'", "X'80FF'"),
          new Column("day", "date'0001-01-01'", "date'1582-10-10'", "date'9999-12-31'"),
          new Column("at", "timestamp'1500-01-01'", "timestamp'1969-12-31 23:59:59.999999'"),
          new Column("wall", "timestamp_ntz'1970-01-01'", "timestamp_ntz'2026-03-29 02:30:00.5'"));

  private Table table;
  private List<Field> fields;

  @BeforeEach
  void writeRows() {
    Random random = new Random(1);
    List<String> rows = new ArrayList<>();
    for (int row = 0; row < ROWS; row++) {
      rows.add(
          COLUMNS.stream()
              .map(column -> random.nextInt(5) == 0 ? "NULL" : column.pick(random))
              .collect(Collectors.joining(", ", "(", ")")));
    }
    String names = COLUMNS.stream().map(Column::name).collect(Collectors.joining(", "));
    sql(
        "CREATE TABLE t AS SELECT *, if(flag, NULL, struct(tiny, d)) AS s FROM VALUES "
            + String.join(", ", rows)
            + " AS v("
            + names
            + ")");
    table = lake.table("t");
    fields = table.describe().definition().columns();
  }

  /** Translates a condition as it is after Spark has folded its constants. */
  private Optional<Filter> translate(String condition) {
    LogicalPlan plan =
        spark.sql("SELECT " + condition + " FROM t").queryExecution().optimizedPlan();
    Expression folded = plan.expressions().head().children().head();
    var pushed = new V2ExpressionBuilder(folded, true).build();
    return pushed.isEmpty() ? Optional.empty() : Filters.toLake((Predicate) pushed.get(), fields);
  }

  private void assertExact(List<String> conditions) {
    spark.conf().set("spark.sql.codegen.factoryMode", "NO_CODEGEN");
    spark.conf().set("spark.sql.codegen.wholeStage", false);
    List<Row> answers = sql("SELECT " + String.join(", ", conditions) + " FROM t");
    for (int i = 0; i < conditions.size(); i++) {
      int column = i;
      Optional<Filter> filter = translate(conditions.get(i));
      assertThat(filter).as(conditions.get(i)).isPresent();
      for (Boolean truth : List.of(true, false)) {
        assertThat(table.scan().filter(truth ? filter.get() : Filter.not(filter.get())).count())
            .as("%s is %s", conditions.get(i), truth)
            .isEqualTo(answers.stream().filter(row -> truth.equals(row.get(column))).count());
      }
    }
  }

  private static String condition(Random random, int depth) {
    if (depth > 0 && random.nextBoolean()) {
      String link = random.nextBoolean() ? " AND " : " OR ";
      return "("
          + condition(random, depth - 1)
          + link
          + "NOT "
          + condition(random, depth - 1)
          + ")";
    }
    Column column = COLUMNS.get(random.nextInt(COLUMNS.size()));
    List<String> operators = List.of(" = ", " <> ", " < ", " <= ", " > ", " >= ", " <=> ");
    return switch (random.nextInt(8)) {
      case 0 -> column.name() + " IS NULL";
      case 1 -> column.name() + " IN (" + column.pick(random) + ", NULL)";
      default -> column.name() + operators.get(random.nextInt(7)) + column.pick(random);
    };
  }

  @Test
  void randomConditionsMeanWhatTheyDoInSpark() {
    int seeds = Integer.parseInt(System.getenv().getOrDefault("LAKEIO_TEST_SEEDS", "1"));
    for (int seed = 0; seed < seeds; seed++) {
      System.out.println("FiltersTest seed " + seed);
      Random random = new Random(seed);
      assertExact(IntStream.range(0, 60).mapToObj(i -> condition(random, 2)).toList());
    }
  }

  @Test
  void patternsMembersAndLongListsDoToo() {
    String numbers =
        IntStream.range(0, 300).mapToObj(i -> i + "L").collect(Collectors.joining(","));
    assertExact(
        List.of(
            "startswith(`a.b`, 'a%')",
            "endswith(`a.b`, '_!')",
            "contains(`a.b`, '\\\\')",
            "startswith(`a.b`, '😀')",
            "s IS NULL",
            "S.TINY = 0Y",
            "s.tiny IS NULL",
            "s.tiny < tiny",
            "s.d <=> d",
            "d IN (0D, double('NaN'), 1D, 2D, 3D, 4D, 5D, 6D, 7D, 8D, 9D, 10D)",
            "big IN (" + numbers + ")",
            "big = "
                + numbers.substring(0, 400).replaceAll(",[^,]*$", "").replace(",", " OR big = ")));
  }

  @Test
  void anOverwriteNamesItsColumnInAnyCase() throws Exception {
    List<String> kept = rows("SELECT count(*) FROM t WHERE NOT tiny <=> 0Y");
    spark.table("t").limit(0).writeTo("t").overwrite(functions.expr("TINY = 0Y"));
    assertThat(rows("SELECT count(*) FROM t")).isEqualTo(kept).doesNotContain("" + ROWS);
  }

  @Test
  void whatWouldDifferStaysWithSpark() {
    for (String condition :
        List.of(
            "`a.b` = string(X'FF')",
            "day < date'+10000-01-01'",
            "at > timestamp'-0001-01-01'",
            "f < d",
            "s = struct(1Y AS tiny, 1D AS d)",
            "upper(`a.b`) = 'A'")) {
      assertThat(translate(condition)).as(condition).isEmpty();
    }
    if (!spark.version().startsWith("3.")) {
      assertThat(translate("`a.b` = 'A' COLLATE UTF8_LCASE")).isEmpty();
    }
    assertThat(rows("SELECT count(*) FROM t WHERE day < date'+10000-01-01'"))
        .isEqualTo(rows("SELECT count(day) FROM t"));
  }
}
