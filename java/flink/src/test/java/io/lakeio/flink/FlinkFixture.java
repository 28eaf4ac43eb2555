package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lakeio.Lake;
import io.lakeio.LibraryInfo;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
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
 * Gives each test a lake and runs its SQL on the {@link TestCluster}. A test fails if its jobs,
 * however they ended, leave a native handle open.
 */
abstract class FlinkFixture {
  @TempDir Path folder;

  /** The same lake as the catalog's, for looking behind Flink's back. */
  Lake lake;

  /** The options of the catalog, without its type. */
  Map<String, String> lakeSettings;

  /** Null while the lake is local. */
  RemoteLake remote;

  StreamExecutionEnvironment streams;
  StreamTableEnvironment tables;

  private long handlesBefore;
  private StreamTableEnvironment batchTables;

  @BeforeEach
  void open() {
    TestLog.clear();
    handlesBefore = LibraryInfo.get().handles();
    useLake(Map.of("warehouse", folder.resolve("lake").toString()));
  }

  @AfterEach
  void closeAndCountHandles() throws Exception {
    TestCluster.cancelJobs();
    closeCatalogs();
    lake.close();
    try (RemoteLake toDrop = remote) {
      await("every handle is closed", () -> LibraryInfo.get().handles() == handlesBefore);
    }
  }

  /** Moves the test to a new lake on MinIO and PostgreSQL, in a new session. */
  void useRemoteLake() throws SQLException {
    remote = new RemoteLake();
    useLake(remote.settings);
  }

  /** Moves the test to the lake of these catalog options, in a new session. */
  void useLake(Map<String, String> settings) {
    if (lake != null) {
      lake.close();
    }
    lakeSettings = settings;
    lake = Lake.connect(settings);
    configure();
  }

  String warehouse() {
    return lakeSettings.get("warehouse");
  }

  /** Starts a new session, by default in streaming mode. Settings are {@code key=value}. */
  void configure(String... settings) {
    closeCatalogs();
    Configuration config = configuration(settings);
    streams = TestCluster.environment(config);
    tables = session(streams, config);
  }

  private static Configuration configuration(String... settings) {
    Configuration config = new Configuration();
    config.setString("parallelism.default", "2");
    config.setString("restart-strategy.type", "none");
    config.setString("table.local-time-zone", "Asia/Kolkata");
    for (String setting : settings) {
      String[] parts = setting.split("=", 2);
      config.setString(parts[0], parts[1]);
    }
    return config;
  }

  private StreamTableEnvironment session(StreamExecutionEnvironment jobs, Configuration config) {
    StreamTableEnvironment session =
        StreamTableEnvironment.create(
            jobs, EnvironmentSettings.newInstance().withConfiguration(config).build());
    session.executeSql(createCatalog("lake", lakeSettings));
    session.useCatalog("lake");
    return session;
  }

  static String createCatalog(String name, Map<String, String> settings) {
    StringBuilder text = new StringBuilder("CREATE CATALOG " + name + " WITH ('type' = 'lakeio'");
    settings.forEach(
        (key, value) -> text.append(", '" + key + "' = '" + value.replace("'", "''") + "'"));
    return text + ")";
  }

  private void closeCatalogs() {
    for (StreamTableEnvironment session : Arrays.asList(tables, batchTables)) {
      if (session != null) {
        for (String name : session.listCatalogs()) {
          session.getCatalog(name).orElseThrow().close();
        }
      }
    }
    batchTables = null;
  }

  /** Runs a statement to its end, and returns its rows. */
  List<Row> sql(String statement) {
    return rows(tables.executeSql(statement));
  }

  /** Like {@link #sql}, in a second session that is in batch mode. */
  List<Row> batch(String statement) {
    if (batchTables == null) {
      Configuration config = configuration("execution.runtime-mode=batch");
      batchTables = session(TestCluster.environment(config), config);
    }
    return rows(batchTables.executeSql(statement));
  }

  static List<Row> rows(TableResult result) {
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

  TableDefinition definition(String name) {
    try (Table table = lake.table(name)) {
      return table.describe().definition();
    }
  }

  String showCreate(String name) {
    return sql("SHOW CREATE TABLE " + name).get(0).getFieldAs(0);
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
