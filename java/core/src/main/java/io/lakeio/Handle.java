package io.lakeio;

import java.util.concurrent.atomic.AtomicBoolean;

/** A handle of the library that is closed at most once. */
final class Handle implements AutoCloseable {
  private final String what;
  private final long value;
  private final AtomicBoolean closed = new AtomicBoolean();

  Handle(String what, long value) {
    this.what = what;
    this.value = value;
  }

  long get() {
    checkOpen();
    return value;
  }

  void checkOpen() {
    if (closed.get()) {
      throw new LakeException.InvalidInput("the " + what + " is closed");
    }
  }

  @Override
  public void close() {
    if (closed.getAndSet(true)) {
      return;
    }
    try (Call call = new Call()) {
      call.run(c -> Native.close(value, c));
    } catch (LakeException.InvalidInput | LakeException.Cancelled alreadyClosed) {
      // Either its lake was closed first, or an interrupt cut short the wait for a compaction.
    }
  }
}
