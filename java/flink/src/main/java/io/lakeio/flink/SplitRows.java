package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.Batch;
import io.lakeio.BatchStream;
import io.lakeio.Field;
import io.lakeio.Lake;
import io.lakeio.LakeException;
import io.lakeio.Type;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.columnar.ColumnarRowData;
import org.apache.flink.types.RowKind;

/**
 * The rows of one split. Another thread waits for the next batch, so that the task's thread is free
 * for checkpoints. A batch is closed only by the poll after its last row, when the operators
 * downstream are done with that row.
 */
final class SplitRows implements AutoCloseable {
  private final LakeSplit split;
  private final List<Field> columns;
  private final BatchStream stream;
  private final Executor fetcher;

  /** Gives null at the end of the split. */
  private CompletableFuture<Batch> nextBatch;

  private Batch batch;
  private ColumnarRowData row;
  private int nextRow;
  private long rowsRead;
  private boolean finished;

  SplitRows(Lake lake, LakeSplit split, List<Field> columns, Executor fetcher) {
    this.split = split;
    this.columns = columns;
    this.fetcher = fetcher;
    rowsRead = split.rowsRead;
    stream = lake.read(split.text, rowsRead);
    nextBatch = CompletableFuture.supplyAsync(this::fetch, fetcher);
  }

  private Batch fetch() {
    if (!typesOf(stream.columns()).equals(typesOf(columns))) {
      throw new LakeException.InvalidInput(
          "the job was planned for the columns " + columns + ", but reads " + stream.columns());
    }
    return stream.next();
  }

  private static List<Type> typesOf(List<Field> fields) {
    return fields.stream().map(Field::type).collect(toList());
  }

  /** Returns a row that is valid until the next poll, or null if there is none now. */
  RowData poll() {
    while (batch == null || nextRow == batch.size()) {
      if (!takeBatch()) {
        return null;
      }
    }
    row.setRowId(nextRow++);
    // With object reuse, operators downstream may have changed it.
    row.setRowKind(RowKind.INSERT);
    rowsRead++;
    return row;
  }

  private boolean takeBatch() {
    closeBatch();
    if (!nextBatch.isDone()) {
      return false;
    }
    batch = nextBatch.join();
    finished = batch == null;
    if (finished) {
      return false;
    }
    nextBatch = CompletableFuture.supplyAsync(this::fetch, fetcher);
    row = new ColumnarRowData(ColumnVectors.of(batch, columns.size()));
    nextRow = 0;
    return true;
  }

  boolean isFinished() {
    return finished;
  }

  /** Completes when a poll has something to give, be it a row, the end or a failure. */
  CompletableFuture<Void> available() {
    return batch != null
        ? CompletableFuture.completedFuture(null)
        : nextBatch.handle((fetched, failure) -> null);
  }

  LakeSplit position() {
    return new LakeSplit(split.number, split.text, rowsRead);
  }

  private void closeBatch() {
    if (batch != null) {
      batch.close();
      batch = null;
    }
  }

  @Override
  public void close() {
    stream.close();
    closeBatch();
    // Closing the stream has ended the fetch, with a batch or with a failure that nobody needs.
    batch = nextBatch.exceptionally(failure -> null).join();
    closeBatch();
  }
}
