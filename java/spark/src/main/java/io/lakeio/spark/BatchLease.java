package io.lakeio.spark;

import io.lakeio.Batch;
import java.lang.ref.Cleaner;

/**
 * Decides when the memory under a batch's vectors may go, so that none ever reads freed memory.
 *
 * <p>Spark can end a task on one thread while another, such as the feeder of a script or a Python
 * worker, still reads. So every read calls {@link #check} first, and keeps the lease reachable
 * until it is done. If only the ending thread has ever read, no read is under way, and the memory
 * goes at once. Otherwise it goes when the lease is unreachable. Either way later reads fail.
 */
final class BatchLease {
  private static final Cleaner CLEANER = Cleaner.create();

  private final Batch batch;

  private Thread firstReader;
  private boolean shared;
  private boolean ended;

  /** The thread that was admitted last. Only an admitted thread can find itself here. */
  private Thread reader;

  BatchLease(Batch batch) {
    this.batch = batch;
  }

  void check() {
    if (reader != Thread.currentThread()) {
      admit();
    }
  }

  private synchronized void admit() {
    if (ended) {
      throw new IllegalStateException("a batch was read after its reader had moved on or closed");
    }
    reader = Thread.currentThread();
    if (firstReader == null) {
      firstReader = reader;
    }
    shared |= firstReader != reader;
  }

  /** Tells whether the memory went at once, so that no thread can be reading. */
  synchronized boolean end() {
    if (ended) {
      return false;
    }
    ended = true;
    reader = null;
    if (firstReader == null || (firstReader == Thread.currentThread() && !shared)) {
      batch.close();
      return true;
    }
    CLEANER.register(this, batch::close);
    return false;
  }
}
