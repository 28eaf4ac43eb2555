package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lakeio.Lake;
import io.lakeio.LibraryInfo;
import io.lakeio.Table;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/**
 * Gives each test a lake and runs its SQL on MiniClusters. A test fails if its jobs, however they
 * ended, leave a native handle open.
 */
abstract class FlinkFixture {
  @TempDir Path folder;

  /** The same lake as the catalog's, for looking behind Flink's back. */
  Lake lake;

  StreamExecutionEnvironment streams;
  StreamTableEnvironment tables;

  private long handlesBefore;

  @BeforeEach
  void open() {
    handlesBefore = LibraryInfo.get().handles();
    lake = Lake.connect(Map.of("warehouse", warehouse()));
    configure();
  }

  @AfterEach
  void closeAndCountHandles() throws InterruptedException {
    closeCatalogs();
    lake.close();
    await("every handle is closed", () -> LibraryInfo.get().handles() == handlesBefore);
  }

  String warehouse() {
    return folder.resolve("lake").toString();
  }

  /** Starts a new session, by default in streaming mode. Settings are {@code key=value}. */
  void configure(String... settings) {
    closeCatalogs();
    Configuration config = new Configuration();
    config.setString("parallelism.default", "2");
    config.setString("restart-strategy.type", "none");
    config.setString("table.local-time-zone", "Asia/Kolkata");
    config.setString("rest.bind-address", "localhost");
    for (String setting : settings) {
      String[] parts = setting.split("=", 2);
      config.setString(parts[0], parts[1]);
    }
    streams = StreamExecutionEnvironment.getExecutionEnvironment(config);
    tables =
        StreamTableEnvironment.create(
            streams, EnvironmentSettings.newInstance().withConfiguration(config).build());
    sql("CREATE CATALOG lake WITH ('type' = 'lakeio', 'warehouse' = '" + warehouse() + "')");
    sql("USE CATALOG lake");
  }

  private void closeCatalogs() {
    if (tables != null) {
      for (String name : tables.listCatalogs()) {
        tables.getCatalog(name).orElseThrow().close();
      }
    }
  }

  /** Runs a statement to its end, and returns its rows. */
  List<Row> sql(String statement) {
    TableResult result = tables.executeSql(statement);
    List<Row> rows = new ArrayList<>();
    result.collect().forEachRemaining(rows::add);
    return rows;
  }

  void assertRefused(String statement, String... phrases) {
    assertThat(causes(catchThrowable(() -> sql(statement)))).as(statement).contains(phrases);
  }

  static String causes(Throwable failure) {
    StringBuilder text = new StringBuilder();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      text.append(cause).append('\n');
    }
    return text.toString();
  }

  long snapshots(String name) {
    try (Table table = lake.table(name)) {
      return table.describe().snapshot();
    }
  }

  static void await(String what, BooleanSupplier condition) throws InterruptedException {
    for (int tries = 0; !condition.getAsBoolean(); tries++) {
      assertThat(tries).as("waiting until " + what).isLessThan(3000);
      Thread.sleep(20);
    }
  }

  /** What the build provides may be missing on a developer's machine, but not in CI. */
  static String provided(String variable) {
    String value = System.getenv(variable);
    assumeTrue(value != null || "true".equals(System.getenv("CI")), variable + " is not set");
    assertThat(value).as(variable).isNotNull();
    return value;
  }
}
