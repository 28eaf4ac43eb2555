package io.lakeio;

import static java.util.stream.Collectors.toList;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;

/** Builds a read of a table's merged rows. A keyed table's rows come in no fixed order. */
public final class Scan {
  private final Handle table;
  private final JsonObject request = new JsonObject();
  private final JsonObject division = new JsonObject();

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

  /** Reads only the rows that match. The filter applies to merged rows. */
  public Scan filter(Filter filter) {
    request.add("filter", filter.toJson());
    return this;
  }

  public Scan version(Version version) {
    request.asMap().putAll(version.toJson().asMap());
    return this;
  }

  /**
   * Reads not the snapshot's rows, but the changes that lead to it from this one; 0 is the start.
   * There are two more columns to choose from: {@code _change_type}, which is +I, -U, +U or -D, and
   * {@code _snapshot}. A +U follows its -U, and a filter applies to each.
   */
  public Scan changesAfter(long snapshot) {
    request.addProperty("changes_after", snapshot);
    return this;
  }

  /**
   * With {@link #changesAfter}: as if one commit led from the first snapshot to the last, so that
   * each key changes at most once. The snapshots between them need not be kept.
   */
  public Scan net() {
    request.addProperty("net", true);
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

  /** Reads the rows of some keys, each once, from only the pages that may hold them. */
  public BatchStream get(Keys keys) {
    return keys.get(table, request.toString());
  }

  public long count() {
    try (Call call = new Call()) {
      long json = call.text(request.toString());
      return call.runForLong(c -> Native.scanCount(table.get(), json, call.out(), c));
    }
  }

  /** For {@link #plan}: cuts what is larger than this into ranges of keys or of rows. */
  public Scan splitBytes(long bytes) {
    division.addProperty("split_bytes", bytes);
    return this;
  }

  /**
   * For {@link #plan}: each split has the rows of one of so many hash buckets, however many the
   * files were written for.
   */
  public Scan buckets(int buckets) {
    division.addProperty("buckets", buckets);
    return this;
  }

  /**
   * For {@link #plan}: each split has the rows of one of so many lanes. With the same numbers a key
   * is always in the same lane, even after a rescale. So reading each lane's splits in order keeps
   * the order of each key's changes. The table must have buckets.
   */
  public Scan lanes(int buckets, int lanes) {
    division.addProperty("lanes", lanes);
    return buckets(buckets);
  }

  /**
   * For {@link #plan} of a keyless table: each split has the rows of one file, or of one whole
   * bucket if the table has a bucket-key. {@link Split#file} names it.
   */
  public Scan byFile() {
    division.addProperty("by_file", true);
    return this;
  }

  /**
   * Like {@link #byFile}, but with all the rows of each that may match the filter, for {@link
   * Commit#replacing}.
   */
  public Scan wholeFiles() {
    division.addProperty("whole_files", true);
    return this;
  }

  /**
   * Divides the read into parts for {@link Lake#read}, in any process. A limit applies to each.
   * Splits of changes come commit by commit.
   */
  public List<Split> plan() {
    JsonObject whole = request.deepCopy();
    whole.asMap().putAll(division.asMap());
    JsonObject plan = table.ask(Native::scanPlan, whole).getAsJsonObject();
    List<Split> splits = new ArrayList<>();
    plan.getAsJsonArray("splits").forEach(split -> splits.add(new Split(split.getAsJsonObject())));
    return splits;
  }

  /** The {@link Split#text} of each split of {@link #plan}. */
  public List<String> splits() {
    return plan().stream().map(Split::text).collect(toList());
  }
}
