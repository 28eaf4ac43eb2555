package io.lakeio;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.concurrent.atomic.AtomicBoolean;

/** A handle of the library that is closed at most once. */
final class Handle implements AutoCloseable {
  /** A function of the library that answers a JSON request in JSON. */
  interface Question {
    int ask(long handle, long request, long reply, long call);
  }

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

  JsonElement ask(Question function, JsonObject request) {
    try (Call call = new Call()) {
      long text = call.text(request.toString());
      return Json.parse(call.runForText(c -> function.ask(get(), text, call.out(), c)));
    }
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
