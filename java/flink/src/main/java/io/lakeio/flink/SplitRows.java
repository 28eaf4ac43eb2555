package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.Batch;
import io.lakeio.BatchStream;
import io.lakeio.Field;
import io.lakeio.Lake;
import io.lakeio.LakeException;
import io.lakeio.Type;
import io.lakeio.flink.SourceOptions.Removals;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/**
 * The rows of one split.
 *
 * <p>Another thread waits for the next batch, so that the task's thread is free for checkpoints. A
 * batch is closed only after the operators downstream are done with its last row.
 *
 * <p>A -U and its +U leave in one call, so no checkpoint falls between them, and a sink never
 * commits a state in which the row is missing. Where a filter has taken one of the two, the other
 * leaves as -D or +I, since Flink drops every -U on the way to a sink that takes upserts.
 */
final class SplitRows implements AutoCloseable {
  private final LakeSplit split;
  private final TableRead read;
  private final Removals removals;
  private final List<Field> columns;
  private final List<RowData.FieldGetter> key = new ArrayList<>();
  private final BatchStream stream;
  private final Executor fetcher;

  /** Gives null at the end of the split, and never an empty batch. */
  private CompletableFuture<Batch> nextBatch;

  /** The view of {@link #nextBatch}, once there has been a look at it. */
  private BatchRows nextRows;

  private Batch batch;
  private BatchRows rows;
  private int nextRow;
  private long rowsRead;
  private boolean stalled;
  private boolean finished;

  SplitRows(Lake lake, LakeSplit split, TableRead read, Removals removals, Executor fetcher) {
    this.split = split;
    this.read = read;
    this.removals = removals;
    this.fetcher = fetcher;
    columns = split.changes ? read.changeColumns() : read.columns;
    if (split.changes && read.cutsUpdates()) {
      for (Field field : read.key) {
        key.add(TableRead.getter(field, columns));
      }
    }
    rowsRead = split.rowsRead;
    stream = lake.read(split.text, rowsRead);
    nextBatch = CompletableFuture.supplyAsync(this::fetchFirst, fetcher);
  }

  private Batch fetchFirst() {
    if (!typesOf(stream.columns()).equals(typesOf(columns))) {
      throw new LakeException.InvalidInput(
          String.format(
              "the job was planned for the columns %s, but its restored state reads %s;"
                  + " restore with the query that took the savepoint, or start without it",
              columns, stream.columns()));
    }
    return fetch();
  }

  private Batch fetch() {
    Batch next = stream.next();
    while (next != null && next.size() == 0) {
      next.close();
      next = stream.next();
    }
    return next;
  }

  private static List<Type> typesOf(List<Field> fields) {
    return fields.stream().map(Field::type).collect(toList());
  }

  /** Passes on the next row, or both rows of an update. Returns false if there is none now. */
  boolean emitNext(Consumer<RowData> output) {
    if ((rows == null || nextRow == rows.size) && !takeBatch()) {
      return false;
    }
    RowKind kind = rows.kind(nextRow);
    if (kind == RowKind.INSERT) {
      emit(kind, output);
    } else if (removals != Removals.RETRACT) {
      emitInsertOnly(kind, output);
    } else if (kind == RowKind.UPDATE_BEFORE) {
      return emitUpdate(output);
    } else {
      emit(kind == RowKind.UPDATE_AFTER && read.cutsUpdates() ? RowKind.INSERT : kind, output);
    }
    return true;
  }

  private void emit(RowKind kind, Consumer<RowData> output) {
    rowsRead++;
    output.accept(rows.output(nextRow++, kind));
  }

  private void emitInsertOnly(RowKind kind, Consumer<RowData> output) {
    if (removals == Removals.FAIL) {
      throw TableRead.escalate(
          new LakeException.InvalidInput(
              String.format(
                  "snapshot %d of %s removes or changes rows, but this stream is insert-only; set"
                      + " 'scan.removed-rows' to %s",
                  split.snapshot,
                  read.table,
                  read.key.isEmpty()
                      ? "'ignore' to pass over removals, or to 'retract' to get them as -D"
                      : "'retract'")));
    }
    if (kind == RowKind.UPDATE_AFTER) {
      emit(RowKind.INSERT, output);
    } else {
      rowsRead++;
      nextRow++;
    }
  }

  private boolean emitUpdate(Consumer<RowData> output) {
    boolean last = nextRow + 1 == rows.size;
    if (last && !awaitBatch()) {
      return false;
    }
    BatchRows following = last ? nextRows : rows;
    if (following == null || !completesUpdate(following, last ? 0 : nextRow + 1)) {
      emit(read.cutsUpdates() ? RowKind.DELETE : RowKind.UPDATE_BEFORE, output);
      return true;
    }
    emit(RowKind.UPDATE_BEFORE, output);
    if (last) {
      takeBatch();
    }
    emit(RowKind.UPDATE_AFTER, output);
    return true;
  }

  private boolean completesUpdate(BatchRows following, int row) {
    if (following.kind(row) != RowKind.UPDATE_AFTER) {
      return false;
    }
    for (RowData.FieldGetter column : key) {
      if (!Objects.deepEquals(rows.value(nextRow, column), following.value(row, column))) {
        return false;
      }
    }
    return true;
  }

  /** Returns whether the fetch has ended. If so {@link #nextRows} is its batch, or null. */
  private boolean awaitBatch() {
    stalled = !nextBatch.isDone();
    if (!stalled && nextRows == null) {
      try {
        Batch next = nextBatch.join();
        if (next != null) {
          nextRows = new BatchRows(next, columns.size(), read.columns.size(), split.changes);
        }
      } catch (CompletionException e) {
        throw TableRead.escalate(e);
      }
    }
    return !stalled;
  }

  private boolean takeBatch() {
    closeBatch();
    if (!awaitBatch()) {
      return false;
    }
    batch = nextBatch.join();
    finished = batch == null;
    if (!finished) {
      rows = nextRows;
      nextRows = null;
      nextRow = 0;
      nextBatch = CompletableFuture.supplyAsync(this::fetch, fetcher);
    }
    return !finished;
  }

  boolean isFinished() {
    return finished;
  }

  /** Completes when {@link #emitNext} has something to give, be it a row, the end or a failure. */
  CompletableFuture<Void> available() {
    return stalled
        ? nextBatch.handle((fetched, failure) -> null)
        : CompletableFuture.completedFuture(null);
  }

  LakeSplit position() {
    return split.at(rowsRead);
  }

  private void closeBatch() {
    if (batch != null) {
      batch.close();
      batch = null;
      rows = null;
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
