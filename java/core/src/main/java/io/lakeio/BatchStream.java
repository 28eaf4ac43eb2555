package io.lakeio;

import java.util.List;

/** Batches of rows. Threads take turns at {@link #next}, and any of them may close the stream. */
public final class BatchStream implements AutoCloseable {
  private static final int STREAM_WORDS = 5;

  /** A function of the library that answers a JSON request with a stream. */
  interface Opener {
    int open(long request, long stream, long call);
  }

  private final Memory memory;
  private final long stream;
  private final Token token;

  // Guarded by this object's lock, which is held across native calls.
  private List<Field> columns;
  private boolean closed;

  private BatchStream(Memory memory, long stream, Token token) {
    this.memory = memory;
    this.stream = stream;
    this.token = token;
  }

  static BatchStream open(String request, Opener opener) {
    Memory memory = new Memory();
    try (Call call = new Call()) {
      long stream = memory.zeros(STREAM_WORDS);
      call.run(c -> opener.open(call.text(request), stream, c));
      return new BatchStream(memory, stream, call.takeToken());
    } catch (RuntimeException e) {
      memory.close();
      throw e;
    }
  }

  /** The columns of every batch. */
  public synchronized List<Field> columns() {
    if (closed) {
      throw new LakeException.Cancelled("the stream is closed");
    }
    if (columns == null) {
      long schema = memory.zeros(ArrowSchemas.WORDS);
      check(token.interruptibly(() -> Native.streamSchema(stream, schema)));
      columns = ArrowSchemas.take(schema);
    }
    return columns;
  }

  /** Returns a batch for the caller to close, or null at the end. It outlives the stream. */
  public synchronized Batch next() {
    List<Field> fields = columns();
    Memory holder = new Memory();
    Batch batch = null;
    try {
      long array = holder.zeros(ArrowArrays.WORDS);
      check(token.interruptibly(() -> Native.streamNext(stream, array)));
      if (!ArrowArrays.isReleased(array)) {
        batch = new Batch(fields, holder, array);
      }
      return batch;
    } finally {
      if (batch == null) {
        holder.close();
      }
    }
  }

  private void check(int code) {
    if (code != LakeException.OK) {
      // The text starts with the name of the class, which the exception's type already gives.
      String message = Memory.readText(Native.streamError(stream));
      throw LakeException.of(code, message.replaceFirst("^[A-Za-z]+: ", ""));
    }
  }

  /** Cancels and awaits a running {@link #next}, and frees the stream. */
  @Override
  public void close() {
    token.cancel();
    synchronized (this) {
      if (!closed) {
        closed = true;
        Native.releaseStream(stream);
        token.close();
        memory.close();
      }
    }
  }
}
