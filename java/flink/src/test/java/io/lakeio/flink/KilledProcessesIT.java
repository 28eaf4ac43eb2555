package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;

/** Kills the processes of a stock Flink under a stream into MinIO and PostgreSQL. */
class KilledProcessesIT extends FlinkFixture {
  @Test
  void sumsStayExactWhenTaskManagersAndTheJobManagerAreKilled() throws Exception {
    provided("LAKEIO_FLINK_LIB");
    useRemoteLake();
    sql(Folding.createTable());
    try (ProcessCluster cluster = new ProcessCluster(folder.resolve("first"))) {
      Process taskManager = cluster.startTaskManager();
      submit(cluster.client(), 3);
      awaitProgress();
      int kills = FaultTest.seeds().count() > 1 ? 5 : 1;
      for (int kill = 0; kill < kills; kill++) {
        assertThat(ProcessCluster.kill(taskManager)).isTrue();
        taskManager = cluster.startTaskManager();
        awaitProgress();
      }
      assertThat(cluster.killJobManager()).isTrue();
    }

    try (ProcessCluster cluster = new ProcessCluster(folder.resolve("second"))) {
      cluster.startTaskManager();
      Configuration config = cluster.client();
      config.setString("execution.state-recovery.path", latestCheckpoint().toUri().toString());
      submit(config, 2);
      awaitProgress();
    }
    assertThat(Folding.assertWholeCheckpoints(lake, 0)).isGreaterThan(9);
  }

  private void submit(Configuration config, int writers) throws Exception {
    config.setString("execution.checkpointing.interval", "100 ms");
    config.setString("execution.checkpointing.dir", checkpoints().toUri().toString());
    config.setString("restart-strategy.type", "fixed-delay");
    config.setString("restart-strategy.fixed-delay.attempts", "1000");
    config.setString("restart-strategy.fixed-delay.delay", "300 ms");
    StreamExecutionEnvironment environment = new StreamExecutionEnvironment(config);
    new LakeSinkBuilder(lakeSettings, "t")
        .option("sink.parallelism", Integer.toString(writers))
        .write(Folding.rows(Folding.numbers(environment, false)));
    environment.executeAsync();
  }

  private Path checkpoints() {
    return folder.resolve("checkpoints");
  }

  private Path latestCheckpoint() throws IOException {
    try (Stream<Path> files = Files.walk(checkpoints())) {
      return files
          .filter(file -> file.endsWith("_metadata"))
          .map(Path::getParent)
          .max(Comparator.comparingLong(KilledProcessesIT::checkpointId))
          .orElseThrow();
    }
  }

  private static long checkpointId(Path checkpoint) {
    return Long.parseLong(checkpoint.getFileName().toString().substring("chk-".length()));
  }

  /** A dying process and a recovery may each commit once, so it takes more to show a live job. */
  private void awaitProgress() throws InterruptedException {
    for (int step = 0; step < 4; step++) {
      long before = snapshots("t");
      long reached = Folding.reached(lake);
      await(
          "more rows are committed",
          () -> snapshots("t") > before && Folding.reached(lake) > reached);
    }
  }
}
