package io.lakeio.flink;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeio.TableDefinition;
import io.lakeio.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecoveryTest extends FlinkFixture {
  private static final int KEYS = 50;
  private static final long ROWS = 100_000;
  private static final String CHECKPOINTS = "execution.checkpointing.interval=100 ms";
  private static final String ONE_RESTART = "restart-strategy.type=fixed-delay";

  @BeforeEach
  void createTable() {
    sql(
        "CREATE TABLE t (id BIGINT PRIMARY KEY NOT ENFORCED, total BIGINT, latest BIGINT) WITH ("
            + " 'bucket' = '4', 'merge-engine' = 'aggregation',"
            + " 'fields.total.aggregate-function' = 'sum',"
            + " 'fields.latest.aggregate-function' = 'last_value')");
  }

  /** Folds 1 to ROWS by remainder: the sum shows a lost or repeated row, the last a wrong order. */
  private TableResult startFolding(int writers, boolean fails) {
    DataStream<Long> numbers =
        streams
            .fromSequence(1, ROWS)
            .setParallelism(1)
            .map(new Brake<Long>(fails), Types.LONG)
            .setParallelism(1);
    tables.createTemporaryView("numbers", numbers);
    return tables.executeSql(
        String.format(
            "INSERT INTO t /*+ OPTIONS('sink.parallelism' = '%d') */"
                + " SELECT MOD(f0, %d), f0, f0 FROM numbers",
            writers, KEYS));
  }

  private void assertFolded() {
    Map<Long, Row> expected = new HashMap<>();
    for (long n = 1; n <= ROWS; n++) {
      long before = n > KEYS ? expected.get(n % KEYS).<Long>getFieldAs(1) : 0;
      expected.put(n % KEYS, Row.of(n % KEYS, before + n, n));
    }
    configure();
    assertThat(sql("SELECT * FROM t")).containsExactlyInAnyOrderElementsOf(expected.values());
  }

  @ParameterizedTest
  @CsvSource({"3, false", "7, true"})
  void sumsAndOrderAreExactAcrossAFailure(int writers, boolean unaligned) throws Exception {
    configure(CHECKPOINTS, ONE_RESTART, "execution.checkpointing.unaligned.enabled=" + unaligned);
    startFolding(writers, true).await();

    assertThat(Brake.RELEASED).as("the job failed once").isTrue();
    assertThat(snapshots("t")).isGreaterThan(2);
    assertFolded();
  }

  /** Savepoints stage writes but commit nothing, so the restored committer has two to recover. */
  @Test
  void recoveredWritesCommitFirstAndInOrderAtAnotherParallelism() throws Exception {
    // Compactions would take snapshot numbers too.
    TableDefinition definition = lake.table("t").describe().definition();
    Map<String, String> options = new HashMap<>(definition.options());
    options.put("write-only", "true");
    lake.dropTable("t");
    lake.createTable("t", definition.withOptions(options));

    JobClient job = startFolding(3, false).getJobClient().orElseThrow();
    await("every key has rows", () -> Brake.SLOWED_ROWS.get() > 4 * KEYS);
    savepoint(job);
    long rowsBefore = Brake.SLOWED_ROWS.get();
    await("every key has more rows", () -> Brake.SLOWED_ROWS.get() > rowsBefore + KEYS);
    String savepoint = savepoint(job);
    cancel(job);
    assertThat(snapshots("t")).isZero();

    configure("execution.state-recovery.path=" + savepoint);
    TableResult resumed = startFolding(5, false);
    Brake.RELEASED.set(true);
    resumed.await();
    assertThat(snapshots("t")).isEqualTo(3);
    assertFolded();
    assertThat(sql("SELECT latest FROM t /*+ OPTIONS('scan.snapshot-id' = '2') */"))
        .allMatch(row -> row.<Long>getFieldAs(0) > rowsBefore);
  }

  @Test
  void commitsLandAfterARestoreFromAnOlderSavepoint() throws Exception {
    configure(CHECKPOINTS);
    JobClient job = startFolding(2, false).getJobClient().orElseThrow();
    await("a checkpoint is committed", () -> snapshots("t") > 0);
    String savepoint = savepoint(job);
    long atSavepoint = snapshots("t");
    await("later checkpoints are committed", () -> snapshots("t") > atSavepoint + 3);
    cancel(job);

    configure(CHECKPOINTS, "execution.state-recovery.path=" + savepoint);
    TableResult resumed = startFolding(2, false);
    Brake.RELEASED.set(true);
    resumed.await();
    configure();
    assertThat(sql("SELECT latest FROM t"))
        .map(row -> row.<Long>getFieldAs(0))
        .containsExactlyInAnyOrderElementsOf(
            LongStream.rangeClosed(ROWS - KEYS + 1, ROWS).boxed().collect(toList()));
  }

  @Test
  void anIdleStreamMakesNoFilesOrSnapshots() throws Exception {
    configure(CHECKPOINTS);
    tables.createTemporaryView(
        "numbers", streams.fromSequence(1, Long.MAX_VALUE).map(new Brake<Long>(false), Types.LONG));
    JobClient job =
        tables
            .executeSql("INSERT INTO t SELECT f0, f0, f0 FROM numbers WHERE f0 < 0")
            .getJobClient()
            .orElseThrow();
    await("checkpoints complete", () -> Brake.LAST_CHECKPOINT.get() >= 4);
    cancel(job);

    assertThat(snapshots("t")).isZero();
    try (Stream<Path> files = Files.walk(folder)) {
      assertThat(files.filter(file -> file.toString().endsWith(".parquet"))).isEmpty();
    }
  }

  @Test
  void aReadResumesWithoutLosingOrRepeatingRows() {
    try (Writer writer = lake.table("t").newWriter()) {
      for (long id = 1; id <= ROWS; id++) {
        for (int column = 0; column < 3; column++) {
          writer.column(column).appendLong(id);
        }
        writer.endRow();
      }
      writer.commit();
    }
    configure(CHECKPOINTS, ONE_RESTART);
    sql("CREATE TABLE copied (id BIGINT)");
    DataStream<Long> ids = tables.toDataStream(tables.sqlQuery("SELECT id FROM t"), Long.class);
    tables.createTemporaryView("ids", ids.map(new Brake<Long>(true), Types.LONG));
    sql("INSERT INTO copied SELECT * FROM ids");

    assertThat(Brake.RELEASED).as("the job failed once").isTrue();
    configure("execution.runtime-mode=batch");
    assertThat(sql("SELECT COUNT(*), COUNT(DISTINCT id) FROM copied"))
        .containsExactly(Row.of(ROWS, ROWS));
  }

  private String savepoint(JobClient job) throws Exception {
    for (int attempt = 1; ; attempt++) {
      try {
        return job.triggerSavepoint(folder.toUri().toString(), SavepointFormatType.CANONICAL).get();
      } catch (ExecutionException e) {
        // Rows can flow before the last task has started.
        if (attempt == 300 || !causes(e).contains("Not all required tasks are currently running")) {
          throw e;
        }
        Thread.sleep(100);
      }
    }
  }

  private static void cancel(JobClient job) throws Exception {
    CompletableFuture<?> result = job.getJobExecutionResult();
    job.cancel().get();
    assertThatThrownBy(result::join).hasStackTraceContaining("cancel");
  }
}
