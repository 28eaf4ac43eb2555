package io.lakeio.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Table;
import io.lakeio.Writer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class BucketsTest extends SparkFixture {
  private static final String JOIN = "SELECT count(*), sum(a.v + b.v) FROM a JOIN b ON a.id = b.id";

  @BeforeEach
  void neverBroadcast() {
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
  }

  private void create(String name, String properties, String ids) {
    sql(
        "CREATE TABLE "
            + name
            + " TBLPROPERTIES ("
            + properties
            + ") AS SELECT id, id AS v FROM "
            + ids);
  }

  private static String keyed(int buckets) {
    return "'primary-key' = 'id', 'bucket' = '" + buckets + "'";
  }

  private String plan(String query) {
    return spark.sql(query).queryExecution().executedPlan().toString();
  }

  private void assertJoin(String query, boolean shuffled, String answer) {
    assertThat(plan(query).contains("Exchange hashpartitioning"))
        .as(plan(query))
        .isEqualTo(shuffled);
    assertThat(rows(query)).containsExactly(answer);
  }

  @Test
  void tablesBucketedAlikeJoinWithNoShuffle() {
    create("a", keyed(5), "range(1000)");
    create("b", "'bucket-key' = 'id', 'bucket' = '5'", "range(900, 1100)");
    create("one", keyed(5), "range(950, 951)");
    assertJoin(JOIN, false, "100|189900");
    assertJoin("SELECT count(*), count(one.v) FROM a FULL JOIN one USING (id)", false, "1000|1");
    assertJoin(
        "SELECT count(*) FROM a JOIN b ON a.id = b.id JOIN one ON a.id = one.id", false, "1");
    // Spark 3.5 loses track of buckets at an alias.
    assertJoin(
        "SELECT count(*) FROM (SELECT id AS k FROM a) JOIN b ON k = b.id",
        spark.version().startsWith("3."),
        "100");
    assertJoin("SELECT count(*) FROM a WHERE id IN (SELECT id FROM b WHERE v < 910)", false, "10");
    assertJoin("SELECT count(*) FROM a JOIN b ON a.id = b.v", true, "100");
  }

  @Test
  void soDoesATableWithFilesOfTwoBucketCounts() {
    create("a", keyed(3) + ", 'write-only' = 'true'", "range(500)");
    create("b", keyed(5), "range(1000)");
    Table table = lake.table("a");
    try (Writer late = table.newWriter()) {
      for (long id = 400; id < 1000; id++) {
        late.column(0).appendLong(id);
        late.column(1).appendLong(-id);
        late.endRow();
      }
      String staged = late.prepare().orElseThrow();
      table.rescale(5);
      lake.commit(List.of(staged));
    }
    assertJoin(JOIN, false, "1000|159600");
  }

  @Test
  void unlikeBucketsAreShuffledEvenIfReported() {
    spark.conf().set("spark.sql.lakeio.report-buckets", "always");
    create("a", keyed(4), "range(100)");
    create("b", keyed(3), "range(100)");
    create("pair", "'primary-key' = 'id,v'", "range(100)");
    create("text", keyed(4), "(SELECT string(id) AS id FROM range(100))");
    create("money", keyed(4), "(SELECT cast(id AS DECIMAL(9, 2)) AS id FROM range(100))");
    for (String other : List.of("b", "pair", "text", "money")) {
      assertJoin("SELECT count(*) FROM a JOIN " + other + " b ON a.id = b.id", true, "100");
    }
  }

  @Test
  void otherQueriesAreNotHeldToTheBuckets() {
    create("a", keyed(1), "(SELECT xxhash64(id) AS id FROM range(50000))");
    create("b", keyed(1), "range(10)");
    spark.conf().set("spark.sql.lakeio.split-size", "200k");
    spark.conf().set("spark.sql.adaptive.enabled", false);
    for (String query :
        List.of("SELECT * FROM a", "SELECT /*+ BROADCAST(b) */ * FROM a JOIN b USING (id)")) {
      Dataset<Row> frame = spark.sql(query);
      assertThat(frame.queryExecution().toRdd().getNumPartitions()).as(query).isGreaterThan(1);
    }
  }

  @Test
  void theFunctionAgreesWithTheSharedVectors() throws IOException {
    Path file = Path.of(System.getProperty("lakeio.root"), "testdata", "bucket-hash.json");
    List<String> calls = new ArrayList<>();
    List<String> buckets = new ArrayList<>();
    for (Row vector :
        spark.read().option("multiLine", true).json(file.toString()).collectAsList()) {
      List<Row> key = vector.getList(vector.fieldIndex("key"));
      if (key.size() > 1 || !key.get(0).isNullAt(1)) {
        List<String> values =
            key.stream().map(v -> literal(v.getString(0), v.getString(1))).toList();
        // A second count of buckets tests all but one bit of the hash.
        for (long count : List.of(vector.<Long>getAs("buckets"), (long) Integer.MAX_VALUE)) {
          calls.add("lake.system.bucket(" + count + ", " + String.join(", ", values) + ")");
          buckets.add(Long.toString((vector.<Long>getAs("hash") & Integer.MAX_VALUE) % count));
        }
      }
    }
    assertThat(calls).hasSizeGreaterThan(80);
    assertThat(rows("SELECT " + String.join(", ", calls)))
        .containsExactly(String.join("|", buckets));
  }

  private static String literal(String type, String value) {
    if (value == null) {
      return "int(NULL)";
    }
    if (type.startsWith("time")) {
      long ticks = Long.parseLong(value);
      long micros =
          type.endsWith("(ms)")
              ? ticks * 1000
              : type.endsWith("(ns)") ? Math.floorDiv(ticks, 1000) : ticks;
      return type.startsWith("timestamp")
          ? "timestamp_micros(" + micros + ")"
          : "cast(" + micros + " / 1000000.0 AS INTERVAL HOUR TO SECOND)";
    }
    return switch (type) {
      case "string" -> "string(X'" + HexFormat.of().formatHex(value.getBytes(UTF_8)) + "')";
      case "binary" -> "X'" + value + "'";
      case "date" -> "date_from_unix_date(" + value + ")";
      case "int8" -> "tinyint(" + value + ")";
      case "int16" -> "smallint(" + value + ")";
      case "int32" -> "int(" + value + ")";
      case "int64" -> "bigint(" + value + ")";
      default -> "cast('" + value + "' AS " + type + ")";
    };
  }

  @Test
  void theOtherTransformsRoundDown() {
    assertThat(
            rows(
                """
                SELECT system.years(t), system.months(t), system.days(t), system.hours(t),
                  system.months(date'1971-02-28'), system.truncate(10, -1), system.truncate(1, '😀a')
                FROM (SELECT timestamp_micros(-1) AS t)
                """))
        .containsExactly("-1|-1|-1|-1|13|-10|😀");
  }
}
