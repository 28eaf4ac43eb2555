package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeio.Field;
import io.lakeio.ParquetFiles;
import io.lakeio.Type;
import io.lakeio.Writer;
import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.shuffle.MetadataFetchFailedException;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.LongAccumulator;
import org.junit.jupiter.api.Test;

class ParquetFormatTest extends SparkFixture {
  private static final String EVERY_TYPE =
      """
      SELECT id, id % 2 = 0 AS flag, CAST(id % 100 AS TINYINT) AS tiny, CAST(-id AS SMALLINT) AS small,
        IF(id % 5 = 0, NULL, CAST(id AS INT)) AS medium, CAST(id / 3 AS FLOAT) AS single,
        IF(id = 7, DOUBLE('NaN'), id / 7) AS wide, CAST(id / -9 AS DECIMAL(9, 2)) AS d9,
        CAST(id * 1e9 / 7 AS DECIMAL(18, 3)) AS d18, CAST(id * -1e20 / 7 AS DECIMAL(38, 9)) AS d38,
        IF(id % 3 = 0, NULL, CONCAT('湖', id)) AS text, CONCAT('tag', id % 3) AS tag,
        UNHEX(HEX(id)) AS bytes, DATE_ADD(DATE '0001-01-01', CAST(id * 365 AS INT)) AS day,
        TIMESTAMP_MICROS(id * 31000000123457 - 62000000000000000) AS instant,
        TIMESTAMP_NTZ '2026-03-08 02:30:00.000001' AS wall,
        IF(id % 4 = 0, NULL, SLICE(ARRAY(id, NULL, 3), 1, CAST(id % 3 AS INT))) AS list,
        ARRAY(NAMED_STRUCT('x', id)) AS structs, MAP(STRING(id), ARRAY('a', NULL)) AS map,
        IF(id % 6 = 0, NULL, NAMED_STRUCT('at', TIMESTAMP_SECONDS(id), 'n', ARRAY(ARRAY(1)))) AS nested
      FROM RANGE(0, 9000, 1, 1)
      """;

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  private DataFrameReader reader() {
    return spark.read().format("lakeio-parquet");
  }

  private DataFrameWriter<Row> writer(String query) {
    return spark.sql(query).write().format("lakeio-parquet");
  }

  private static List<String> json(Dataset<Row> frame) {
    return frame.toJSON().collectAsList();
  }

  private static String plan(Dataset<Row> frame) {
    return frame.queryExecution().toString();
  }

  @Test
  void readsSparksFilesAsSparkDoes() {
    for (String rebase : List.of("Write", "Read")) {
      spark.conf().set("spark.sql.parquet.datetimeRebaseModeIn" + rebase, "CORRECTED");
      spark.conf().set("spark.sql.parquet.int96RebaseModeIn" + rebase, "CORRECTED");
    }
    for (boolean legacy : new boolean[] {false, true}) {
      spark.conf().set("spark.sql.parquet.writeLegacyFormat", legacy);
      spark
          .conf()
          .set("spark.sql.parquet.outputTimestampType", legacy ? "INT96" : "TIMESTAMP_MICROS");
      String files = path("legacy " + legacy);
      spark.sql(EVERY_TYPE).write().parquet(files);
      Dataset<Row> theirs = spark.read().parquet(files);
      Dataset<Row> ours = reader().load(files);
      assertThat(ours.schema().catalogString()).isEqualTo(theirs.schema().catalogString());
      assertThat(json(ours)).isEqualTo(json(theirs));
      String filter =
          "instant > '2026-01-01' AND d38 < 0 AND (text LIKE '湖3%' OR nested.at IS NULL)";
      assertThat(rows(ours.where(filter).select("id")))
          .isNotEmpty()
          .isEqualTo(rows(theirs.where(filter).select("id")));
    }
  }

  @Test
  void sparkReadsOurFiles() {
    spark.conf().set("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED");
    List<String> expected = json(spark.sql(EVERY_TYPE));
    writer(EVERY_TYPE).save(path("t"));
    assertThat(json(spark.read().parquet(path("t")))).isEqualTo(expected);
    assertThat(json(reader().load(path("t")))).isEqualTo(expected);

    for (String codec : List.of("ZSTD", "lz4", "gzip", "uncompressed")) {
      writer("SELECT REPEAT('ab', 999) AS s")
          .option("compression", codec)
          .mode("append")
          .save(path("codecs"));
    }
    assertThat(rows(spark.read().parquet(path("codecs"))))
        .hasSize(4)
        .containsOnly("ab".repeat(999));
  }

  @Test
  void theLegacyCalendarIsRefusedWhereItDiffers() {
    spark.conf().set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY");
    spark
        .sql("SELECT DATE '1000-01-01' AS old, DATE '1600-01-01' AS new")
        .write()
        .parquet(path("t"));
    assertThat(rows(reader().load(path("t")).select("new"))).containsExactly("1600-01-01");
    assertFails(
        () -> rows(reader().load(path("t")).where("old = '1000-01-01'")), "\"old\"", "calendar");
  }

  @Test
  void saveModesOnDisk() {
    checkSaveModes(path("t"));
    assertThat(new File(path("t")).list()).hasSize(2).contains("_SUCCESS");
  }

  @Test
  void saveModesOnS3WithNoSecretInPlansOrErrors() {
    String secret = provided("LAKEIO_TEST_S3_SECRET_KEY");
    Map<String, String> options =
        Map.of(
            "s3.endpoint",
            provided("LAKEIO_TEST_S3_ENDPOINT"),
            "s3.region",
            "us-east-1",
            "s3.path-style-access",
            "true",
            "s3.access-key-id",
            provided("LAKEIO_TEST_S3_ACCESS_KEY"),
            "s3.secret-access-key",
            secret);
    String target = provided("LAKEIO_TEST_S3_BUCKET") + "/test-" + UUID.randomUUID() + "/a b+é";
    writer("SELECT 1").options(options).save("s3://" + target + "2");
    Dataset<Row> read = reader().options(options).load("s3a://" + target + "2");
    assertThat(rows(read)).containsExactly("1");
    assertThat(plan(read)).doesNotContain(secret);

    options.forEach(
        (key, value) -> spark.conf().set("spark.datasource.lakeio-parquet." + key, value));
    checkSaveModes("s3a://" + target);
    assertThat(
            causes(
                catchThrowable(
                    () ->
                        reader()
                            .option("s3.secret-access-key", "mistaken")
                            .load("s3://" + target))))
        .contains("StorageError")
        .doesNotContain("mistaken");
  }

  private void checkSaveModes(String target) {
    writer("SELECT id FROM RANGE(0, 3, 1, 5)").save(target);
    Dataset<Row> saved = reader().load(target);
    assertFails(() -> writer("SELECT 9L AS id").save(target), "already exists");
    writer("SELECT 9L AS id").mode("ignore").save(target);
    writer("SELECT 3L AS id").mode("append").save(target);
    assertThat(rows(saved.select("id"))).containsExactlyInAnyOrder("0", "1", "2", "3");

    // The last task fails in the middle of its file, after others have finished theirs.
    String failing =
        "SELECT IF(id = 79999, RAISE_ERROR('late'), id) AS id FROM RANGE(0, 80000, 1, 4)";
    for (String mode : List.of("append", "overwrite")) {
      assertFails(() -> writer(failing).mode(mode).save(target), "late");
    }
    saved
        .selectExpr("id * 10 AS id")
        .write()
        .format("lakeio-parquet")
        .mode("overwrite")
        .save(target);
    assertThat(rows(saved.select("id"))).containsExactlyInAnyOrder("0", "10", "20", "30");

    writer("SELECT 'none' AS other WHERE false").mode("overwrite").save(target);
    assertThat(reader().load(target).columns()).containsExactly("other");
    assertThat(saved.count()).isZero();
  }

  /** A lost shuffle is the one failure after which a local Spark tries a task again. */
  @Test
  void anAttemptThatFailsLeavesNoRows() {
    JavaPairRDD<Long, Long> shuffled =
        spark.range(40_000).javaRDD().keyBy(id -> id).partitionBy(new HashPartitioner(2));
    int shuffle = ((ShuffleDependency<?, ?, ?>) shuffled.rdd().dependencies().head()).shuffleId();
    LongAccumulator attempts = spark.sparkContext().longAccumulator();
    JavaRDD<Row> ids =
        shuffled
            .values()
            .map(
                id -> {
                  if (id == 39_999 && TaskContext.get().stageAttemptNumber() == 0) {
                    throw new MetadataFetchFailedException(shuffle, 1, "lost");
                  }
                  attempts.add(id == 39_999 ? TaskContext.get().stageAttemptNumber() : 0);
                  return RowFactory.create(id);
                });
    spark
        .createDataFrame(ids, StructType.fromDDL("id LONG"))
        .write()
        .format("lakeio-parquet")
        .save(path("t"));
    assertThat(attempts.sum()).isPositive();
    assertThat(rows(reader().load(path("t")).selectExpr("COUNT(id)", "SUM(id)")))
        .containsExactly("40000|799980000");
  }

  @Test
  void filesMayDifferInTheirColumns() {
    writer("SELECT 1 AS id, NAMED_STRUCT('a', 1) AS s, 'x' AS note").save(path("one"));
    writer("SELECT 5000000000 AS ID, NAMED_STRUCT('b', 'two') AS s").save(path("two"));
    writer("SELECT 3 AS note").save(path("clash"));
    String[] both = {path("one"), "file:" + path("two")};
    assertThat(rows(reader().load(both)))
        .containsExactly("1|[1,null]|x", "5000000000|[null,two]|null");
    assertThat(
            rows(
                reader()
                    .schema("note BINARY, id DECIMAL(12, 1), more DATE")
                    .load(both)
                    .drop("note")))
        .containsExactly("1.0|null", "5000000000.0|null");
    assertFails(() -> rows(reader().option("mergeSchema", false).load(both)), "\"id\"", "range");
    assertFails(() -> reader().load(path("one"), path("clash")), "\"note\"", "clash");
    assertFails(() -> rows(reader().schema("note INT").load(both)), "\"note\"", "string");
  }

  @Test
  void partitionFoldersReadAsInSpark() {
    String query =
        "SELECT id, id % 2 AS n, DATE '2026-01-31' AS day, IF(id = 0, NULL, CONCAT('a/=% ', id)) AS s,"
            + " id / 2 AS half FROM RANGE(3)";
    spark.sql(query).write().partitionBy("n", "day", "s", "half").parquet(path("t"));
    Dataset<Row> theirs = spark.read().parquet(path("t"));
    assertThat(reader().load(path("t")).schema()).isEqualTo(theirs.schema());
    assertThat(json(reader().load(path("t")))).containsExactlyInAnyOrderElementsOf(json(theirs));
    assertThat(rows(reader().schema("id LONG, N STRING").load(path("t")).where("n = '1'")))
        .containsExactly("1|1|2026-01-31|a/=% 1|0.5");
    sql("CREATE TEMPORARY VIEW v USING `lakeio-parquet` OPTIONS (path '" + path("t") + "')");
    assertThat(rows("SELECT n, COUNT(*) FROM v WHERE s IS NOT NULL OR id = 0 GROUP BY n"))
        .containsExactlyInAnyOrder("0|2", "1|1");
    assertRefused("INSERT INTO v SELECT * FROM v", "does not support append");
  }

  @Test
  void nanosecondsAreRoundedDownBeforeAFilter() {
    List<Field> columns = List.of(Field.of("at", Type.timestamp(Type.Unit.NANOS, "UTC")));
    try (Writer writer = new ParquetFiles(Map.of()).newWriter(path("n"), columns, "none")) {
      writer.column(0).appendLong(7001);
      writer.endRow();
      writer.commit();
    }
    Dataset<Row> found = reader().load(path("n")).where("at = TIMESTAMP_MICROS(7)");
    assertThat(rows(found.selectExpr("UNIX_MICROS(at)"))).containsExactly("7");
  }

  @Test
  void aLargeFileIsSplitAndWorkIsPushedDown() {
    spark
        .range(0, 100_000, 1, 1)
        .withColumn("text", functions.expr("MD5(STRING(id))"))
        .write()
        .option("parquet.block.size", 300_000)
        .parquet(path("t"));
    spark.conf().set("spark.sql.files.maxPartitionBytes", 1_000_000);
    Dataset<Row> all = reader().load(path("t"));
    assertThat(all.rdd().getNumPartitions()).isBetween(3, 5);
    assertThat(rows(all.selectExpr("COUNT(text)", "SUM(id)"))).containsExactly("100000|4999950000");
    assertThat(all.queryExecution().optimizedPlan().stats().rowCount().get().toInt())
        .isEqualTo(100_000);

    Dataset<Row> few = all.where("id >= 77777").select("text").limit(2);
    assertThat(rows(few)).hasSize(2);
    assertThat(few.queryExecution().executedPlan().toString())
        .contains("id >= 77777", "PushedLimit: 2")
        .doesNotContain("Filter (");
    assertThat(all.where("id >= 77777").count()).isEqualTo(22_223);
    Dataset<Row> count = all.selectExpr("COUNT(*)", "COUNT(1) + 1");
    assertThat(rows(count)).containsExactly("100000|100001");
    assertThat(plan(count)).contains("LocalTableScan");
  }

  @Test
  void mistakesAreRefusedBeforeAnyTaskRuns() {
    String failing = "SELECT IF(id = 0, RAISE_ERROR('ran'), id) AS id, 1 AS n FROM RANGE(1)";
    assertFails(() -> writer(failing).option("compression", "zstf").save(path("t")), "zstd");
    assertFails(() -> writer(failing).option("s3.endpont", "x").save(path("t")), "s3.endpoint");
    assertFails(() -> writer(failing).partitionBy("n").save(path("t")), "partition folders");
    assertFails(() -> writer(failing).save(), "one folder");
    assertFails(() -> reader().load(), "no path");
    assertFails(() -> reader().load(path("t")), "no file", path("t"));
    assertFails(() -> reader().option("mergeSchema", "yes").load(path("t")), "mergeSchema");
  }
}
