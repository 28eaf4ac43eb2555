package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lakeio.Lake;
import io.lakeio.LibraryInfo;
import io.lakeio.Table;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/**
 * Gives each test a new lake as the current catalog {@code lake} of a new session. All sessions
 * share one local Spark. A test fails if its jobs, however they ended, leave a native handle open.
 */
abstract class SparkFixture {
  private static SparkSession root;

  @TempDir Path folder;

  /** The same lake as the catalog's, for looking behind Spark's back. */
  Lake lake;

  SparkSession spark;

  private long handlesBefore;

  private static synchronized SparkSession newSession() {
    if (root == null) {
      root =
          SparkSession.builder()
              .master("local[2]")
              .config("spark.ui.enabled", "false")
              .config("spark.driver.host", "127.0.0.1")
              .config("spark.driver.bindAddress", "127.0.0.1")
              .config("spark.sql.warehouse.dir", "target/spark-warehouse")
              .config("spark.sql.shuffle.partitions", "2")
              .config("spark.sql.session.timeZone", "Asia/Kolkata")
              .config("spark.sql.datetime.java8API.enabled", "true")
              // Each session would have a class loader of its own, and compile all code again.
              .config("spark.sql.artifact.isolation.enabled", "false")
              // Spark 3.5 has it off.
              .config("spark.sql.sources.v2.bucketing.enabled", "true")
              .getOrCreate();
    }
    return root.newSession();
  }

  @BeforeEach
  void open() {
    handlesBefore = LibraryInfo.get().handles();
    lake = Lake.connect(Map.of("warehouse", warehouse()));
    spark = newSession();
    SparkSession.setActiveSession(spark);
    addCatalog("lake", Map.of("warehouse", warehouse()));
    spark.catalog().setCurrentCatalog("lake");
  }

  @AfterEach
  void closeAndCountHandles() throws Exception {
    for (StreamingQuery query : spark.streams().active()) {
      query.stop();
    }
    lake.close();
    await(
        "every handle is closed",
        () -> {
          SharedLake.closeUnused();
          return LibraryInfo.get().handles() <= handlesBefore;
        });
  }

  String warehouse() {
    return folder.resolve("lake").toString();
  }

  void addCatalog(String name, Map<String, String> settings) {
    String prefix = "spark.sql.catalog." + name;
    spark.conf().set(prefix, LakeCatalog.class.getName());
    settings.forEach((key, value) -> spark.conf().set(prefix + "." + key, value));
  }

  /** Runs a statement to its end, and returns its rows. */
  List<Row> sql(String statement) {
    return spark.sql(statement).collectAsList();
  }

  /** Runs a query, and gives each row as text, such as {@code 1|a|null}. */
  List<String> rows(String query) {
    return rows(spark.sql(query));
  }

  static List<String> rows(Dataset<Row> frame) {
    return frame.collectAsList().stream().map(row -> row.mkString("|")).toList();
  }

  void assertRefused(String statement, String... phrases) {
    assertThat(causes(catchThrowable(() -> sql(statement)))).as(statement).contains(phrases);
  }

  static void assertFails(ThrowingCallable work, String... phrases) {
    assertThat(causes(catchThrowable(work))).contains(phrases);
  }

  static String causes(Throwable failure) {
    return failure == null ? "" : failure + "\n" + causes(failure.getCause());
  }

  /** The id of the table's latest snapshot. */
  long snapshots(String name) {
    try (Table table = lake.table(name)) {
      return table.describe().snapshot();
    }
  }

  static void await(String what, BooleanSupplier condition) throws InterruptedException {
    long deadline = System.nanoTime() + 60_000_000_000L;
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).as("waiting until " + what).isPositive();
      Thread.sleep(20);
    }
  }

  /** What the build provides may be missing on a developer's machine, but not in CI. */
  static String provided(String variable) {
    if (!"true".equals(System.getenv("CI"))) {
      assumeTrue(System.getenv(variable) != null, variable + " is not set");
    }
    assertThat(System.getenv()).containsKey(variable);
    return System.getenv(variable);
  }
}
