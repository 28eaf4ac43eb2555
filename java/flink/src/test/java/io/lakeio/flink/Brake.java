package io.lakeio.flink;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.CheckpointListener;

/**
 * Slows a stream until it is released, so that checkpoints fall inside it. It may fail once on the
 * way, which releases it. The state is static because tasks run in the test's JVM.
 */
final class Brake<T> extends RichMapFunction<T, T> implements CheckpointListener {
  private static final long serialVersionUID = 1L;

  static final AtomicBoolean RELEASED = new AtomicBoolean();
  static final AtomicLong LAST_CHECKPOINT = new AtomicLong();
  static final AtomicLong SLOWED_ROWS = new AtomicLong();

  private final boolean fails;
  private int checkpointsWithRows;
  private int rowsSinceCheckpoint;

  /** A brake that fails does so once three checkpoints with rows have completed. */
  Brake(boolean fails) {
    this.fails = fails;
    RELEASED.set(false);
    LAST_CHECKPOINT.set(0);
    SLOWED_ROWS.set(0);
  }

  @Override
  public T map(T value) throws InterruptedException {
    if (!RELEASED.get()) {
      Thread.sleep(1);
      rowsSinceCheckpoint++;
      SLOWED_ROWS.incrementAndGet();
      if (fails
          && checkpointsWithRows >= 3
          && rowsSinceCheckpoint > 5
          && !RELEASED.getAndSet(true)) {
        throw new IllegalStateException("the injected failure");
      }
    }
    return value;
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    LAST_CHECKPOINT.set(checkpointId);
    checkpointsWithRows += rowsSinceCheckpoint > 0 ? 1 : 0;
    rowsSinceCheckpoint = 0;
  }
}
