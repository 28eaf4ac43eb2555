package io.lakeio;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;

/** A table as it was when {@link Table#describe} was called. */
public final class TableInfo {
  private final TableDefinition definition;
  private final JsonObject json;

  TableInfo(List<Field> columns, JsonObject json) {
    this.definition = new TableDefinition(columns, json);
    this.json = json;
  }

  TableInfo at(long snapshot) {
    JsonObject changed = json.deepCopy();
    changed.addProperty("snapshot", snapshot);
    return new TableInfo(definition.columns(), changed);
  }

  /** A UUID. A table that is dropped and created again has another. */
  public String id() {
    return json.get("id").getAsString();
  }

  /** The name, as {@code db.table}. */
  public String name() {
    return json.get("name").getAsString();
  }

  /** Names this table with these columns, for {@link Lake#table(TableRef)} in any process. */
  public TableRef ref() {
    return new TableRef(id(), name(), json.get("schema_version").getAsLong());
  }

  public TableDefinition definition() {
    return definition;
  }

  /** The id of the latest snapshot, or of the one asked for; 0 before the first commit. */
  public long snapshot() {
    return json.get("snapshot").getAsLong();
  }

  /** The number of hash buckets; 0 if the rows are unordered. */
  public int buckets() {
    return json.get("buckets").getAsInt();
  }

  /** The columns that are hashed to choose a row's bucket; empty if the rows are unordered. */
  public List<String> bucketKey() {
    return Json.toList(json.get("bucket_key"));
  }

  /** The terms of {@link TableDefinition#partitionBy}, parsed. */
  public List<PartitionField> partitions() {
    List<PartitionField> fields = new ArrayList<>();
    json.getAsJsonArray("partitions")
        .forEach(f -> fields.add(new PartitionField(f.getAsJsonObject())));
    return fields;
  }

  /** The merge engine; empty for a keyless table. */
  public String mergeEngine() {
    return json.get("merge_engine").getAsString();
  }

  /** Whether an {@link Change#UPDATE_BEFORE} that its new row follows affects the result. */
  public boolean usesUpdateBefore() {
    return json.get("uses_update_before").getAsBoolean();
  }
}
