package io.lakeio.spark;

import io.lakeio.Lake;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * A loan of the one lake that a process keeps for some settings.
 *
 * <p>Spark closes neither catalogs nor anything on an executor, and its tasks are short. So a lake
 * stays open between loans, and is closed once it has had none for a while, or at exit. Closing
 * waits for the compactions that its commits began, so it happens outside the lock.
 */
final class SharedLake implements AutoCloseable {
  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(30);

  /** Guards itself and every mutable field here. */
  private static final Map<Map<String, String>, Entry> OPEN = new HashMap<>();

  static {
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(SharedLake::closeUnused, "lakeio-exit"));
    } catch (IllegalStateException exiting) {
      // First used from another shutdown hook. An unfinished compaction is only lost work.
    }
  }

  private static final class Entry {
    final Lake lake;
    int loans;
    long lastReturn;
    boolean watched;

    Entry(Map<String, String> settings) {
      lake = Lake.connectShared(settings);
    }
  }

  private final Entry entry;
  private boolean returned;

  private SharedLake(Entry entry) {
    this.entry = entry;
  }

  static SharedLake borrow(Map<String, String> settings) {
    synchronized (OPEN) {
      Entry entry = OPEN.computeIfAbsent(settings, Entry::new);
      entry.loans++;
      return new SharedLake(entry);
    }
  }

  /** The borrower closes what it opens through the lake, but never the lake. */
  Lake get() {
    return entry.lake;
  }

  @Override
  public void close() {
    synchronized (OPEN) {
      if (returned) {
        return;
      }
      returned = true;
      entry.loans--;
      entry.lastReturn = System.nanoTime();
      if (!entry.watched) {
        watch(entry);
      }
    }
  }

  private static void watch(Entry entry) {
    entry.watched = true;
    CompletableFuture.delayedExecutor(IDLE_NANOS, TimeUnit.NANOSECONDS, SharedLake::runApart)
        .execute(() -> closeUnused(other -> other == entry && hasTimedOut(entry)));
  }

  /** Closing can take as long as a compaction, which is too long for a shared pool. */
  private static void runApart(Runnable work) {
    Thread thread = new Thread(work, "lakeio-idle");
    thread.setDaemon(true);
    thread.start();
  }

  private static boolean hasTimedOut(Entry entry) {
    if (entry.loans == 0 && System.nanoTime() - entry.lastReturn >= IDLE_NANOS) {
      return true;
    }
    watch(entry);
    return false;
  }

  /** Closes, without delay, every lake that is not on loan. */
  static void closeUnused() {
    closeUnused(entry -> entry.loans == 0);
  }

  private static void closeUnused(Predicate<Entry> unused) {
    List<Entry> closing = new ArrayList<>();
    synchronized (OPEN) {
      OPEN.values().stream().filter(unused).forEach(closing::add);
      OPEN.values().removeAll(closing);
    }
    closing.forEach(entry -> entry.lake.close());
  }
}
