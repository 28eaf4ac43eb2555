package io.lakeio.spark;

import io.lakeio.Batch;
import io.lakeio.BatchStream;
import io.lakeio.Field;
import io.lakeio.RawArray;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Gives Spark the batches of some streams, which it opens one after another. A batch is valid until
 * the next call of {@link #next} or {@link #close}.
 *
 * <p>Another thread may close the reader while one waits in {@link #next}, so the lock is never
 * held while a stream is opened or read.
 */
final class BatchReader implements PartitionReader<ColumnarBatch> {
  private final Iterator<Supplier<BatchStream>> streams;
  private final boolean truncateNanos;

  // Of the stream that is being read.
  private List<Field> columns;
  private StructField[] types;

  private ColumnarBatch current;

  // Guarded by this object's lock.
  private BatchStream stream;
  private BatchLease lease;
  private boolean closed;

  /** The vectors of the stream's last batch, if the next may inherit from them. */
  private NativeVector[] latest;

  /** Unless {@code truncateNanos}, a time with digits that Spark cannot keep fails the read. */
  BatchReader(List<Supplier<BatchStream>> streams, boolean truncateNanos) {
    this.streams = streams.iterator();
    this.truncateNanos = truncateNanos;
  }

  @Override
  public boolean next() {
    current = null;
    BatchStream source = endBatch();
    while (source != null || streams.hasNext()) {
      if (source == null) {
        source = streams.next().get();
        use(source);
        columns = source.columns();
        types = SparkTypes.toSpark(columns).fields();
      }
      Batch batch = source.next();
      if (batch == null) {
        source.close();
        source = null;
        use(null);
      } else if (batch.size() == 0) {
        batch.close();
      } else {
        current = view(batch);
        return true;
      }
    }
    return false;
  }

  private synchronized BatchStream endBatch() {
    if (lease != null && !lease.end()) {
      latest = null;
    }
    lease = null;
    return stream;
  }

  private synchronized void use(BatchStream opened) {
    stream = opened;
    latest = null;
    failIfClosed();
  }

  private synchronized ColumnarBatch view(Batch batch) {
    lease = new BatchLease(batch);
    failIfClosed();
    RawArray rows = batch.raw();
    long skip = rows.offset();
    NativeVector[] vectors = new NativeVector[types.length];
    for (int i = 0; i < vectors.length; i++) {
      vectors[i] =
          new NativeVector(
              lease, columns.get(i), types[i].dataType(), rows.child(i), skip, truncateNanos);
      if (latest != null) {
        vectors[i].inherit(latest[i]);
      }
    }
    latest = vectors;
    return new ColumnarBatch(vectors, batch.size());
  }

  /** Ending quietly would pass a part of the rows off as all of them. */
  private void failIfClosed() {
    if (closed) {
      close();
      throw new IllegalStateException("the reader is closed");
    }
  }

  @Override
  public ColumnarBatch get() {
    return current;
  }

  @Override
  public synchronized void close() {
    closed = true;
    BatchStream source = endBatch();
    if (source != null) {
      source.close();
    }
  }
}
