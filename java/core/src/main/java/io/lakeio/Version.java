package io.lakeio;

import com.google.gson.JsonObject;
import java.io.Serializable;
import java.time.Instant;

/** Chooses a snapshot. */
public final class Version implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Times further from 1970 are later or earlier than every commit, and would overflow. */
  private static final long MAX_SECONDS = Long.MAX_VALUE / 1_000_000 - 1;

  private final String json;

  private Version(JsonObject json) {
    this.json = json.toString();
  }

  /** Snapshot 0 is the empty table. */
  public static Version snapshot(long id) {
    JsonObject json = new JsonObject();
    json.addProperty("snapshot", id);
    return new Version(json);
  }

  public static Version tag(String name) {
    JsonObject json = new JsonObject();
    json.addProperty("tag", name);
    return new Version(json);
  }

  /** The last snapshot at or before a time. */
  public static Version asOf(Instant time) {
    long seconds = Math.max(-MAX_SECONDS, Math.min(time.getEpochSecond(), MAX_SECONDS));
    JsonObject json = new JsonObject();
    json.addProperty("as_of_micros", seconds * 1_000_000 + time.getNano() / 1000);
    return new Version(json);
  }

  JsonObject toJson() {
    return Json.parseObject(json);
  }

  @Override
  public String toString() {
    return json;
  }
}
