package io.lakeio.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Catches one attempt of a job's last stage at the worst moment: its files are staged, and the
 * driver does not know. The attempt makes a folder, named by the job's property {@link #MARK}, with
 * a file that is named after its process. Then it fails, or hangs until it is killed.
 */
public final class FaultPlugin implements SparkPlugin, ExecutorPlugin {
  static final String MARK = "lakeio.test.mark";
  static final String FAILS = "lakeio.test.fails";

  public FaultPlugin() {}

  @Override
  public DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return this;
  }

  @Override
  public void onTaskStart() {
    if (TaskContext.get().getLocalProperty(MARK) != null) {
      TaskContext.get().addTaskCompletionListener((TaskCompletionListener) FaultPlugin::strike);
    }
  }

  private static void strike(TaskContext task) {
    TaskMetrics metrics = task.taskMetrics();
    metrics.mergeShuffleReadMetrics();
    long rows = metrics.inputMetrics().recordsRead() + metrics.shuffleReadMetrics().recordsRead();
    if (task.isInterrupted() || rows == 0 || metrics.shuffleWriteMetrics().recordsWritten() > 0) {
      return;
    }
    try {
      Path mark = Files.createDirectory(Path.of(task.getLocalProperty(MARK)));
      Files.createFile(mark.resolve(Long.toString(ProcessHandle.current().pid())));
    } catch (FileAlreadyExistsException anotherWasFirst) {
      return;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (task.getLocalProperty(FAILS) != null) {
      throw new IllegalStateException("injected");
    }
    while (!task.isInterrupted()) {
      LockSupport.parkNanos(20_000_000);
    }
  }
}
