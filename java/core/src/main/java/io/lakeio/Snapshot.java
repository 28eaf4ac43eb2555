package io.lakeio;

import com.google.gson.JsonObject;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** A committed state of a table. */
public final class Snapshot {
  private final JsonObject json;

  Snapshot(JsonObject json) {
    this.json = json;
  }

  /** Counts 1, 2, 3 for each table; 0 is the table before its first commit. */
  public long id() {
    return json.get("id").getAsLong();
  }

  public Instant time() {
    return Instant.EPOCH.plus(json.get("time_micros").getAsLong(), ChronoUnit.MICROS);
  }

  public String operation() {
    return json.get("operation").getAsString();
  }

  @Override
  public String toString() {
    return "snapshot " + id() + " (" + operation() + " at " + time() + ")";
  }
}
