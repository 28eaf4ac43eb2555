package io.lakeio;

import com.google.gson.JsonObject;

/** One term of a table's partitioning. */
public final class PartitionField {
  private final JsonObject json;

  PartitionField(JsonObject json) {
    this.json = json;
  }

  public String column() {
    return json.get("column").getAsString();
  }

  /** One of identity, year, month, day, hour, bucket and truncate. */
  public String transform() {
    return json.get("transform").getAsString();
  }

  /** The number of buckets, or the width of a truncation; otherwise 0. */
  public int parameter() {
    return Math.toIntExact(Json.number(json, "parameter"));
  }

  public boolean isIdentity() {
    return transform().equals("identity");
  }
}
