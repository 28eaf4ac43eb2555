package io.lakeio;

import java.util.List;

/**
 * Rows in native memory, column by column.
 *
 * <p>The first thread that asks for a column becomes the batch's only reader, and from then on only
 * it frees the memory. That makes a read of freed memory impossible without a lock for each value.
 * If another thread closes the batch, the memory goes at the reader's next read or close.
 */
public final class Batch implements AutoCloseable {
  private final List<Field> fields;
  private final Memory holder;
  private final long array;
  private final int size;
  private final Column[] columns;

  private Thread owner;
  private boolean closed;
  private boolean freed;

  /** The owner while the batch is open. A stale read of it by the owner is safe. */
  private Thread reader;

  Batch(List<Field> fields, Memory holder, long array) {
    this.fields = fields;
    this.holder = holder;
    this.array = array;
    this.size = ArrowArrays.length(array);
    this.columns = new Column[fields.size()];
  }

  /** The number of rows. */
  public int size() {
    return size;
  }

  /** A column, which is valid until the batch is closed. */
  public synchronized Column column(int index) {
    if (owner == null && !closed) {
      owner = Thread.currentThread();
      reader = owner;
    }
    checkReadable();
    if (columns[index] == null) {
      Field field = fields.get(index);
      long child = ArrowArrays.child(array, index);
      columns[index] = new Column(this, field, child, ArrowArrays.offset(array), size);
    }
    return columns[index];
  }

  /**
   * The struct array whose children are the columns. It makes no thread the batch's reader, so the
   * caller must itself keep {@link #close} from running while the memory is in use.
   */
  public synchronized RawArray raw() {
    if (closed) {
      throw refusal();
    }
    return new RawArray(array);
  }

  void checkReadable() {
    if (reader != Thread.currentThread()) {
      throw refusal();
    }
  }

  private synchronized LakeException refusal() {
    if (closed) {
      close();
      return new LakeException.InvalidInput("the batch is closed; Column.copy() outlives it");
    }
    return new LakeException.InvalidInput(
        "thread " + owner.getName() + " is reading this batch; Column.copy() can be shared");
  }

  @Override
  public synchronized void close() {
    closed = true;
    reader = null;
    boolean mayBeRead = owner != null && owner != Thread.currentThread() && owner.isAlive();
    if (!freed && !mayBeRead) {
      freed = true;
      Native.releaseArray(array);
      holder.close();
    }
  }
}
