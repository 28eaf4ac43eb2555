package io.lakeio.flink;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.util.MiniClusterPipelineExecutorServiceLoader;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.FlinkRuntimeException;

/** The MiniCluster of all tests, with one task manager. It starts when first used. */
final class TestCluster {
  private static final int SLOTS = 12;

  private static MiniCluster cluster;
  private static int taskManager;

  private TestCluster() {}

  static synchronized MiniCluster get() {
    if (cluster == null) {
      cluster = start();
    }
    return cluster;
  }

  private static MiniCluster start() {
    Configuration config = new Configuration();
    for (String part :
        List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      config.setString(part, "localhost");
    }
    config.setString("rest.bind-port", "0");
    config.setString("metrics.reporter.tests.factory.class", TestMetrics.class.getName());
    config.setString("taskmanager.memory.managed.size", "1536m");
    config.setString("taskmanager.memory.network.min", "128m");
    config.setString("taskmanager.memory.network.max", "128m");
    config.setString("taskmanager.network.sort-shuffle.min-buffers", "32");
    config.setString("taskmanager.memory.framework.off-heap.batch-shuffle.size", "16m");
    config.setString("slotmanager.requirement-check.delay", "1ms");
    config.setString("slotmanager.declare-need-resource.delay", "1ms");
    MiniCluster started =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(config)
                .setNumSlotsPerTaskManager(SLOTS)
                .build());
    try {
      started.start();
    } catch (Exception e) {
      throw new FlinkRuntimeException(e);
    }
    // Stopping it removes its temporary files. It never stops if one of its threads is exiting.
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> started.closeAsync().completeOnTimeout(null, 10, TimeUnit.SECONDS).join()));
    return started;
  }

  /** An environment whose jobs run here. It changes the settings to say so. */
  static StreamExecutionEnvironment environment(Configuration config) {
    config.setString("execution.target", MiniClusterPipelineExecutorServiceLoader.NAME);
    config.setString("execution.attached", "true");
    return new StreamExecutionEnvironment(
        new MiniClusterPipelineExecutorServiceLoader(get()), config, null);
  }

  /** Stops the task manager under its jobs, and starts another. */
  static synchronized void killTaskManager() throws Exception {
    get().terminateTaskManager(taskManager++).get();
    get().startTaskManager();
  }

  /** Cancels the jobs that still run, and waits for their end. */
  static void cancelJobs() throws Exception {
    for (JobStatusMessage job : get().listJobs().get()) {
      if (!job.getJobState().isTerminalState()) {
        cancel(job.getJobId());
      }
    }
  }

  private static void cancel(JobID job) throws Exception {
    try {
      get().cancelJob(job).get();
    } catch (Exception e) {
      // It may have ended by itself meanwhile.
      if (!get().getJobStatus(job).get().isTerminalState()) {
        ExceptionUtils.rethrowException(e);
      }
    }
    get().requestJobResult(job).get();
  }
}
