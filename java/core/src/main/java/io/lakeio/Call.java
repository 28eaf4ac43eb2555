package io.lakeio;

import java.util.function.LongToIntFunction;

/** One call into the library: the memory of its arguments, its cancel token and its error. */
final class Call extends Memory {
  private static final int CONTEXT_WORDS = 256;

  private Token token;
  private long out;

  Call() {
    NativeLibrary.load();
    token = new Token();
  }

  /** The address of the call's one-word output: a handle, a count or a string. */
  long out() {
    if (out == 0) {
      out = zeros(1);
    }
    return out;
  }

  /** Gives a function the address of its {@code lakeio_call}, and throws if it fails. */
  void run(LongToIntFunction function) {
    long[] fields = new long[CONTEXT_WORDS];
    fields[0] = token.handle();
    long context = words(fields);
    int code = token.interruptibly(() -> function.applyAsInt(context));
    if (code != LakeException.OK) {
      throw LakeException.of(code, readText(context + Long.BYTES));
    }
  }

  long runForLong(LongToIntFunction function) {
    run(function);
    return word(out, 0);
  }

  /** Returns null for a NULL string. */
  String runForText(LongToIntFunction function) {
    long text = runForLong(function);
    try {
      return text == 0 ? null : readText(text);
    } finally {
      Native.freeText(text);
    }
  }

  /** Hands the token over, to a stream that outlives the call. */
  Token takeToken() {
    Token taken = token;
    token = null;
    return taken;
  }

  @Override
  public void close() {
    if (token != null) {
      token.close();
    }
    super.close();
  }
}
