package io.lakeio.spark;

import static io.lakeio.spark.SparkFixture.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Lake;
import io.lakeio.Table;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Writes on separate executor processes. Kills come last, since a new executor starts cold. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Timeout(600)
class ClusterWritesIT {
  private static final int KEYS = 1000;
  private static final int ROUNDS = 20;

  @TempDir static Path folder;
  private static Cluster cluster;
  private static SparkSession spark;

  private enum Fault {
    FAIL,
    HANG,
    KILL
  }

  @BeforeAll
  static void start() throws Exception {
    cluster = new Cluster(folder);
    spark = cluster.spark;
  }

  @AfterAll
  static void stop() throws Exception {
    if (cluster != null) {
      cluster.close();
    }
  }

  private static List<String> rows(String query) {
    return SparkFixture.rows(spark.sql(query));
  }

  @Test
  @Order(1)
  void aMergeThatRacesAStreamOfUpsertsEndsExact() throws Exception {
    spark.sql(
        "CREATE TABLE raced (id BIGINT, v BIGINT, seen BIGINT) TBLPROPERTIES (%s, 'bucket' = '2')"
            .formatted(WriteFixture.SUMS));
    // Each epoch adds 1 to every key, and each MERGE adds a million.
    StreamingQuery stream =
        spark
            .readStream()
            .format("rate-micro-batch")
            .option("rowsPerBatch", KEYS)
            .option("numPartitions", 1)
            .load()
            .selectExpr("value % " + KEYS + " AS id", "1L AS v")
            .writeStream()
            .option("checkpointLocation", folder.resolve("checkpoint").toString())
            .option("shuffle", "false")
            .toTable("lake.default.raced");
    int merges = 0;
    try {
      await("the stream has committed", () -> stream.lastProgress() != null || !stream.isActive());
      for (int overlaps = 0; overlaps < 2; merges++) {
        assertThat(stream.exception().isEmpty()).as("%s", stream.exception()).isTrue();
        spark.sql(
            "MERGE INTO raced t USING (SELECT id FROM range(%d)) s ON t.id = s.id".formatted(KEYS)
                + " WHEN MATCHED THEN UPDATE SET v = v + 1000000, seen = v % 1000000");
        long epochsRead = spark.sql("SELECT seen FROM raced").first().getLong(0);
        List<String> history = history("raced");
        overlaps += epochs(history.subList(0, history.lastIndexOf("update"))) > epochsRead ? 1 : 0;
      }
    } finally {
      stream.stop();
    }
    long expected = epochs(history("raced")) + merges * 1_000_000L;
    assertThat(rows("SELECT v, count(*) FROM raced GROUP BY v"))
        .containsExactly(expected + "|" + KEYS);

    Compactions.run(spark, "raced", null, true);
    assertThat(spark.sql("SELECT * FROM `raced$files`").collectAsList()).hasSize(2);
    assertThat(rows("SELECT v, count(*) FROM raced GROUP BY v"))
        .containsExactly(expected + "|" + KEYS);
  }

  private static List<String> history(String table) {
    return spark.table("`" + table + "$snapshots`").collectAsList().stream()
        .map((Row snapshot) -> snapshot.<String>getAs("operation"))
        .toList();
  }

  private static long epochs(List<String> history) {
    return history.stream().filter("write"::equals).count();
  }

  @Test
  @Order(2)
  void aFailedAttemptLeavesNoRows() throws Exception {
    writeThrough(Fault.FAIL, "failed", WriteFixture.SUMS);
  }

  @Test
  @Order(3)
  void anAttemptThatLosesToASpeculativeOneLeavesNoRows() throws Exception {
    writeThrough(Fault.HANG, "slow", WriteFixture.KEYLESS);
  }

  @Test
  @Order(4)
  void aSumTableSurvivesAKilledExecutor() throws Exception {
    writeThrough(Fault.KILL, "killed_sums", WriteFixture.SUMS);
  }

  @Test
  @Order(5)
  void aKeylessTableSurvivesAKilledExecutor() throws Exception {
    writeThrough(Fault.KILL, "killed_log", WriteFixture.KEYLESS);
  }

  private static void writeThrough(Fault fault, String name, String properties) throws Exception {
    spark.sql(
        "CREATE TABLE %s (id BIGINT, v BIGINT) TBLPROPERTIES (%s)".formatted(name, properties));
    Path mark = folder.resolve(name);
    Future<?> job = insertInBackground(name, mark, fault);
    if (fault == Fault.KILL) {
      await("an attempt has staged its files", () -> markedProcess(mark) != 0 || job.isDone());
      ProcessHandle executor =
          ProcessHandle.current()
              .descendants()
              .filter(process -> process.pid() == markedProcess(mark))
              .findAny()
              .orElseThrow();
      assertThat(executor.destroyForcibly()).isTrue();
    }
    job.get();

    assertThat(history(name)).containsExactly("write");
    String sums = "SELECT sum(v) v FROM " + name + " GROUP BY id";
    assertThat(rows("SELECT v, count(*) FROM (" + sums + ") GROUP BY v"))
        .containsExactly(ROUNDS + "|" + KEYS);
    try (Lake lake = Lake.connect(cluster.lakeSettings);
        Table table = lake.table(name)) {
      assertThat(table.history().vacuum(Duration.ZERO, false))
          .as("the files of the attempt that lost")
          .isNotEmpty();
    }
  }

  private static Future<?> insertInBackground(String table, Path mark, Fault fault) {
    FutureTask<?> job =
        new FutureTask<>(
            () -> {
              spark.sparkContext().setLocalProperty(FaultPlugin.MARK, mark.toString());
              spark
                  .sparkContext()
                  .setLocalProperty(FaultPlugin.FAILS, fault == Fault.FAIL ? "" : null);
              return spark.sql(
                  "INSERT INTO %s SELECT id %% %d, 1 FROM range(0, %d, 1, 4)"
                      .formatted(table, KEYS, KEYS * ROUNDS));
            });
    new Thread(job).start();
    return job;
  }

  /** Returns 0 until an attempt has been caught. */
  private static long markedProcess(Path mark) {
    String[] names = mark.toFile().list();
    return names == null || names.length == 0 ? 0 : Long.parseLong(names[0]);
  }
}
