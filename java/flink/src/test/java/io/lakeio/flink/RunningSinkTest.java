package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What happens around a stream while it writes. */
class RunningSinkTest extends FlinkFixture {
  private static final String CHECKPOINTS = "execution.checkpointing.interval=100 ms";

  @BeforeEach
  void createTable() {
    configure(
        CHECKPOINTS,
        "restart-strategy.type=fixed-delay",
        "restart-strategy.fixed-delay.delay=10 ms");
    sql(Folding.createTable());
  }

  private TableResult start() throws InterruptedException {
    TableResult insert = Folding.insert(tables, Folding.numbers(streams, false), 2);
    await("rows are committed", () -> snapshots("t") > 0);
    return insert;
  }

  @Test
  void anIdleStreamMakesNoFilesOrSnapshots() throws Exception {
    JobClient job =
        Folding.insert(tables, Folding.numbers(streams, false).filter(n -> n < 0), 2)
            .getJobClient()
            .orElseThrow();
    await("checkpoints complete", () -> Brake.LAST_CHECKPOINT.get() >= 4);
    Brake.RELEASED.set(true);
    job.getJobExecutionResult().get();

    assertThat(snapshots("t")).isZero();
    try (Stream<Path> files = Files.walk(folder)) {
      assertThat(files.filter(file -> file.toString().endsWith(".parquet"))).isEmpty();
    }
  }

  @Test
  void aJobOutlivesChangesToItsTableAndANewTableOfItsName() throws Exception {
    TableResult insert = start();
    sql("ALTER TABLE t RENAME total TO amount");
    sql("ALTER TABLE t ADD note STRING FIRST");
    sql("ALTER TABLE t RENAME TO moved");
    sql(Folding.createTable());
    TestCluster.killTaskManager();
    Brake.RELEASED.set(true);
    insert.await();

    assertThat(snapshots("t")).isZero();
    sql("DROP TABLE t");
    sql("ALTER TABLE moved DROP note");
    sql("ALTER TABLE moved RENAME TO t");
    Folding.assertComplete(lake);
  }

  @Test
  void aJobWhoseTableIsDroppedFailsAndLeavesItsSuccessorAlone() throws Exception {
    TableResult insert = start();
    sql("DROP TABLE t");
    sql(Folding.createTable());
    assertThatThrownBy(insert::await).hasStackTraceContaining("NotFound");
    assertThat(snapshots("t")).isZero();
  }

  @Test
  void twoJobsAddToTheSameSums() throws Exception {
    TableResult first = start();
    tables.dropTemporaryView("numbers");
    TableResult second = Folding.insert(tables, Folding.numbers(streams, false), 3);
    long before = snapshots("t");
    await("both have run for a while", () -> snapshots("t") > before + 10);
    Brake.RELEASED.set(true);
    first.await();
    second.await();

    assertThat(StoredRows.of(lake, "t").stream().mapToLong(row -> row.<Long>getFieldAs(1)).sum())
        .isEqualTo(Folding.ROWS * (Folding.ROWS + 1));
  }

  /** Only a compaction reads the table's files. */
  @Test
  void checkpointsCommitWhileACompactionIsStuck() throws Exception {
    useRemoteLake();
    sql(Folding.createTable());
    CompletableFuture<Void> stuck = new CompletableFuture<>();
    CompletableFuture<Void> freed = new CompletableFuture<>();
    LoopbackProxy.Tap holdReads =
        request -> {
          if (request.startsWith("GET ") && request.contains(".parquet")) {
            stuck.complete(null);
            freed.join();
          }
          return true;
        };
    try (LoopbackProxy store =
        new LoopbackProxy(lakeSettings.get("s3.endpoint"), () -> holdReads)) {
      Map<String, String> throughProxy = new HashMap<>(lakeSettings);
      throughProxy.put("s3.endpoint", store.url());
      configure(CHECKPOINTS);
      new LakeSinkBuilder(throughProxy, "t").write(Folding.rows(Folding.numbers(streams, false)));
      JobClient job = streams.executeAsync();
      try {
        await("a compaction reads", stuck::isDone);
        long before = snapshots("t");
        await("more runs than any bucket should have", () -> snapshots("t") > before + 20);
      } finally {
        freed.complete(null);
      }
      Brake.RELEASED.set(true);
      job.getJobExecutionResult().get();
    }
    Folding.assertComplete(lake);
  }

  @Test
  void metricsCountRowsBytesAndCommits() throws Exception {
    start();
    await("the committer reports", () -> TestMetrics.sum("Committer", "committedRows") > 0);
    long rows = Folding.reached(lake);
    assertThat(TestMetrics.sum("Writer", "numRecordsSend")).isGreaterThanOrEqualTo(rows);
    assertThat(TestMetrics.sum("Committer", "committedBytes"))
        .isPositive()
        .isLessThanOrEqualTo(TestMetrics.sum("Writer", "numBytesSend"));
    assertThat(TestMetrics.sum("Committer", "lastCommittedSnapshot")).isBetween(1L, snapshots("t"));
    assertThat(TestMetrics.sum("Writer", "replayedSnapshot")).isZero();
    await("a commit takes time", () -> TestMetrics.sum("Committer", "lastCommitDuration") > 0);
    await("staging takes time", () -> TestMetrics.sum("Writer", "currentSendTime") > 0);
    await("memory is in use", () -> TestMetrics.sum("Writer", "nativeMemoryBytes") > 0);
  }

  @Test
  void aJobThatCouldNotCommitItsLastRowsIsRefused() {
    configure(CHECKPOINTS, "execution.checkpointing.checkpoints-after-tasks-finish.enabled=false");
    assertRefused("INSERT INTO t VALUES (1, 1, 1)", "checkpoints-after-tasks-finish");
  }

  @Test
  void aStreamOfAnotherTypeAndAWrongOptionAreRefused() {
    sql("CREATE TABLE u (id BIGINT, total DECIMAL(10, 2), latest BIGINT)");
    LakeSinkBuilder sink = new LakeSinkBuilder(lakeSettings, "u");
    assertThatThrownBy(() -> sink.write(Folding.rows(streams.fromSequence(1, 2))))
        .hasMessageContainingAll("default.u", "DECIMAL(10, 2)");
    assertThatThrownBy(() -> sink.option("sink.paralelism", "2"))
        .hasMessageContaining("sink.parallelism");
    assertThatThrownBy(() -> new LakeSinkBuilder(lakeSettings, "absent"))
        .hasMessageContaining("absent");
  }

  @Test
  void aUidLetsASavepointFitAChangedJob() throws Exception {
    configure();
    new LakeSinkBuilder(lakeSettings, "t").uid("sums").writeRows(rows(false));
    JobClient job = streams.executeAsync();
    await("rows flow", () -> Brake.SLOWED_ROWS.get() > 100);
    String savepoint = Jobs.savepoint(job, folder);
    Jobs.cancel(job);

    configure("execution.state-recovery.path=" + savepoint);
    new LakeSinkBuilder(lakeSettings, "t")
        .option("sink.parallelism", "3")
        .uid("sums")
        .writeRows(rows(true));
    Brake.RELEASED.set(true);
    streams.execute();
    Folding.assertComplete(lake);
  }

  private DataStream<Row> rows(boolean anotherShape) {
    DataStream<Long> numbers =
        streams.fromSequence(1, Folding.ROWS).uid("numbers").setParallelism(1);
    if (anotherShape) {
      numbers = numbers.filter(n -> n > 0).setParallelism(1).disableChaining();
    }
    return numbers
        .map(new Brake<Long>(false), Types.LONG)
        .setParallelism(1)
        .map(n -> Row.of(n % Folding.KEYS, n, n), Types.ROW(Types.LONG, Types.LONG, Types.LONG))
        .setParallelism(1);
  }
}
