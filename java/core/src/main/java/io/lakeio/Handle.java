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
    try (Memory memory = new Memory()) {
      long context = memory.zeros(Call.CONTEXT_WORDS);
      int code = Native.close(value, context);
      // A table or a writer is already gone if its lake was closed first.
      if (code != LakeException.OK && code != LakeException.INVALID_INPUT) {
        throw Call.failure(code, context);
      }
    }
  }
}
