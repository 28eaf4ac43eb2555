package io.lakeio;

import com.google.gson.JsonObject;

/** Builds a compaction, which never changes what a scan returns. */
public final class Compaction {
  private final Handle table;
  private final JsonObject request = new JsonObject();

  Compaction(Handle table) {
    this.table = table;
  }

  /** Whether to leave one run in each bucket. */
  public Compaction full(boolean full) {
    request.addProperty("full", full);
    return this;
  }

  /** Takes only the partitions that may hold such rows. */
  public Compaction filter(Filter filter) {
    request.add("filter", filter.toJson());
    return this;
  }

  /**
   * Takes one share of the buckets. The shares never conflict, so they can run on many machines.
   */
  public Compaction share(int part, int parts) {
    request.addProperty("part", part);
    request.addProperty("parts", parts);
    return this;
  }

  /** Returns the new snapshot, or the latest if there was nothing to do. */
  public Snapshot run() {
    return new Snapshot(table.ask(Native::tableCompact, request).getAsJsonObject());
  }
}
