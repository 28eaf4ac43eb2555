package io.lakeio.spark;

import io.lakeio.BatchStream;
import io.lakeio.Split;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Reads a task's splits on an executor, without the catalog. */
final class SplitReader implements PartitionReader<ColumnarBatch> {
  /** Makes columnar readers only. */
  interface ColumnarFactory extends PartitionReaderFactory {
    @Override
    default boolean supportColumnarReads(InputPartition partition) {
      return true;
    }

    @Override
    default PartitionReader<InternalRow> createReader(InputPartition partition) {
      throw new UnsupportedOperationException("lakeio is read in columns");
    }
  }

  record Factory(LakeSettings settings, boolean truncateNanos) implements ColumnarFactory {
    @Override
    public SplitReader createColumnarReader(InputPartition task) {
      return new SplitReader(settings, ((Tasks.Task) task).splits(), truncateNanos);
    }
  }

  private final TaskContext task = TaskContext.get();
  private final AtomicLong bytes = new AtomicLong();
  private final AtomicBoolean closed = new AtomicBoolean();
  private final SharedLake lake;
  private final BatchReader batches;

  SplitReader(LakeSettings settings, List<Split> splits, boolean truncateNanos) {
    List<Supplier<BatchStream>> streams = new ArrayList<>();
    for (Split split : splits) {
      streams.add(() -> open(split));
    }
    batches = new BatchReader(streams, truncateNanos);
    lake = settings.open();
  }

  private BatchStream open(Split split) {
    bytes.addAndGet(split.bytes());
    return lake.get().read(split.text(), 0);
  }

  @Override
  public boolean next() {
    return batches.next();
  }

  @Override
  public ColumnarBatch get() {
    return batches.get();
  }

  @Override
  public CustomTaskMetric[] currentMetricsValues() {
    return StoredBytes.of(bytes.get());
  }

  @Override
  public void close() {
    try (lake) {
      batches.close();
    }
    // Spark overwrites the task's input size with Hadoop's count of 0, up to 4.1 only until now.
    if (task != null && !closed.getAndSet(true)) {
      task.taskMetrics().inputMetrics().incBytesRead(bytes.get());
    }
  }
}
