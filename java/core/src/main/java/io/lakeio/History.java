package io.lakeio;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;

/** Works on a table's snapshots, tags and consumers, for as long as the table is open. */
public final class History {
  private final Table table;

  History(Table table) {
    this.table = table;
  }

  /** Commits a new snapshot with the rows of an earlier one. The columns stay as they are. */
  public Snapshot rollback(Version to) {
    JsonObject request = new JsonObject();
    request.add("version", to.toJson());
    return new Snapshot(table.manage("rollback", request).getAsJsonObject());
  }

  /** Names the latest snapshot, which keeps it from expiring, and returns its id. */
  public long createTag(String name) {
    return createTag(Table.named(name));
  }

  public long createTag(String name, long snapshot) {
    return createTag(at(name, snapshot));
  }

  private long createTag(JsonObject request) {
    return Json.number(table.manage("create_tag", request).getAsJsonObject(), "snapshot");
  }

  public void dropTag(String name) {
    table.manage("drop_tag", Table.named(name));
  }

  /** Stores the last snapshot whose changes a consumer has read. Expiry keeps what it needs. */
  public void setConsumer(String name, long consumed) {
    table.manage("set_consumer", at(name, consumed));
  }

  /** Returns what {@link #setConsumer} stored, if there is such a consumer. */
  public OptionalLong consumer(String name) {
    try (BatchStream consumers = table.inspect("consumers")) {
      for (Batch next = consumers.next(); next != null; next = consumers.next()) {
        try (Batch batch = next) {
          for (int row = 0; row < batch.size(); row++) {
            if (batch.column(0).getString(row).equals(name)) {
              return OptionalLong.of(batch.column(1).getLong(row));
            }
          }
        }
      }
    }
    return OptionalLong.empty();
  }

  public void dropConsumer(String name) {
    table.manage("drop_consumer", Table.named(name));
  }

  /**
   * Forgets old snapshots, deletes the files that only they used, and returns how many went.
   *
   * @param retainLast how many to keep whatever their age; null for the table's option
   * @param olderThan null for the table's option
   */
  public long expireSnapshots(Integer retainLast, Duration olderThan) {
    JsonObject request = aged(olderThan);
    request.addProperty("retain_last", retainLast);
    return Json.number(table.manage("expire_snapshots", request).getAsJsonObject(), "expired");
  }

  /**
   * Deletes the files that failed and abandoned writes have left, and returns their locations.
   *
   * @param olderThan the age at which an unfinished write is given up; null for the table's option
   */
  public List<String> vacuum(Duration olderThan, boolean dryRun) {
    JsonObject request = aged(olderThan);
    request.addProperty("dry_run", dryRun);
    JsonElement reply = table.manage("vacuum", request);
    return Json.toList(reply.getAsJsonObject().get("paths"));
  }

  private static JsonObject at(String name, long snapshot) {
    JsonObject request = Table.named(name);
    request.addProperty("snapshot", snapshot);
    return request;
  }

  private static JsonObject aged(Duration olderThan) {
    JsonObject request = new JsonObject();
    if (olderThan != null) {
      request.addProperty("older_than_micros", TimeUnit.MICROSECONDS.convert(olderThan));
    }
    return request;
  }
}
