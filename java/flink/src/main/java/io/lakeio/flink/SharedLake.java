package io.lakeio.flink;

import io.lakeio.Lake;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * One task's share in the lake that all tasks with equal settings use, so that {@code memory-limit}
 * is one limit for a task manager. The last share closes the lake, because the native library
 * outlives every job.
 */
final class SharedLake implements AutoCloseable {
  private static final Map<Map<String, String>, Entry> OPEN = new HashMap<>();

  private static final class Entry {
    final Lake lake;
    final Set<SharedLake> shares = new HashSet<>();

    Entry(Map<String, String> settings) {
      lake = Lake.connectLazily(settings);
    }
  }

  private final Map<String, String> settings;
  private final Entry entry;

  SharedLake(LakeSettings settings) {
    this.settings = settings.values();
    synchronized (OPEN) {
      entry = OPEN.computeIfAbsent(this.settings, Entry::new);
      entry.shares.add(this);
    }
  }

  Lake get() {
    return entry.lake;
  }

  @Override
  public void close() {
    synchronized (OPEN) {
      if (!entry.shares.remove(this) || !entry.shares.isEmpty()) {
        return;
      }
      OPEN.remove(settings);
    }
    entry.lake.close();
  }
}
