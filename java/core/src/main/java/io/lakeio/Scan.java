package io.lakeio;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;

/** Builds a read of a table's merged rows. A keyed table's rows come in no fixed order. */
public final class Scan {
  private final Handle table;
  private final JsonObject request = new JsonObject();

  Scan(Handle table) {
    this.table = table;
  }

  /** Reads only these columns, in this order. With none, batches still have a row count. */
  public Scan columns(List<String> names) {
    request.add("columns", Json.array(names));
    return this;
  }

  /** Reads only the rows that match SQL {@code WHERE} text. */
  public Scan filter(String condition) {
    request.addProperty("filter", condition);
    return this;
  }

  public Scan snapshot(long id) {
    request.addProperty("snapshot", id);
    return this;
  }

  public Scan limit(long rows) {
    request.addProperty("limit", rows);
    return this;
  }

  public BatchStream read() {
    return BatchStream.open(
        request.toString(), (json, out, c) -> Native.scan(table.get(), json, out, c));
  }

  public long count() {
    try (Call call = new Call()) {
      long json = call.text(request.toString());
      return call.runForLong(c -> Native.scanCount(table.get(), json, call.out(), c));
    }
  }

  /**
   * Divides the read into parts for {@link Lake#read}, in any process. A split is opaque text that
   * holds no secret. A limit applies to each split.
   */
  public List<String> splits() {
    try (Call call = new Call()) {
      long json = call.text(request.toString());
      String plan = call.runForText(c -> Native.scanPlan(table.get(), json, call.out(), c));
      List<String> splits = new ArrayList<>();
      Json.parseObject(plan).getAsJsonArray("splits").forEach(s -> splits.add(s.toString()));
      return splits;
    }
  }
}
