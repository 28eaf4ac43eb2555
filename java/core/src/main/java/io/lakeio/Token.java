package io.lakeio;

import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import java.util.function.IntSupplier;

/** A cancel token that an interrupt of the calling thread sets off. */
final class Token implements AutoCloseable {
  private final long handle;

  Token() {
    try (Memory memory = new Memory()) {
      long out = memory.zeros(1);
      int code = Native.tokenCreate(out, 0);
      if (code != LakeException.OK) {
        throw LakeException.of(code, "cannot create a cancel token");
      }
      handle = Memory.word(out, 0);
    }
  }

  long handle() {
    return handle;
  }

  /** Makes a native call that uses this token. The thread keeps its interrupt status. */
  int interruptibly(IntSupplier call) {
    return new InterruptHook().around(call);
  }

  void cancel() {
    Native.cancel(handle, 0);
  }

  @Override
  public void close() {
    Native.close(handle, 0);
  }

  /** Being a channel is the one public way to have {@link Thread#interrupt} run a callback. */
  private final class InterruptHook extends AbstractInterruptibleChannel {
    int around(IntSupplier call) {
      begin();
      try {
        return call.getAsInt();
      } finally {
        try {
          end(true);
        } catch (AsynchronousCloseException interrupted) {
          // The call's own result counts: a commit under way completes despite the interrupt.
        }
      }
    }

    @Override
    protected void implCloseChannel() {
      cancel();
    }
  }
}
