package io.lakeio;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.List;
import java.util.Map;

/** What a table is created from. It is immutable, and the native library validates it. */
public final class TableDefinition {
  private final List<Field> columns;

  /** The definition as the C API spells it. */
  private final JsonObject json;

  TableDefinition(List<Field> columns, JsonObject description) {
    this.columns = List.copyOf(columns);
    this.json = new JsonObject();
    for (String key : List.of("primary_key", "partition_by", "options", "properties", "comment")) {
      if (description.has(key) && !description.get(key).isJsonNull()) {
        json.add(key, description.get(key));
      }
    }
  }

  /** A keyless table with default options. */
  public static TableDefinition of(List<Field> columns) {
    return new TableDefinition(columns, new JsonObject());
  }

  public TableDefinition withPrimaryKey(List<String> names) {
    return with("primary_key", Json.array(names));
  }

  public TableDefinition withPartitionBy(List<String> partitions) {
    return with("partition_by", Json.array(partitions));
  }

  public TableDefinition withOptions(Map<String, String> options) {
    return with("options", Json.object(options));
  }

  /** Adds an engine's own notes, which the table keeps and never reads. */
  public TableDefinition withProperties(Map<String, String> properties) {
    return with("properties", Json.object(properties));
  }

  public TableDefinition withComment(String comment) {
    return with("comment", new JsonPrimitive(comment));
  }

  private TableDefinition with(String key, JsonElement value) {
    JsonObject changed = json.deepCopy();
    changed.add(key, value);
    return new TableDefinition(columns, changed);
  }

  public List<Field> columns() {
    return columns;
  }

  /** The key's columns; empty for a keyless table. */
  public List<String> primaryKey() {
    return json.has("primary_key") ? Json.toList(json.get("primary_key")) : List.of();
  }

  public List<String> partitionBy() {
    return json.has("partition_by") ? Json.toList(json.get("partition_by")) : List.of();
  }

  /** The options as they were set, without defaults. */
  public Map<String, String> options() {
    return json.has("options") ? Json.toMap(json.get("options")) : Map.of();
  }

  public Map<String, String> properties() {
    return json.has("properties") ? Json.toMap(json.get("properties")) : Map.of();
  }

  /** The comment; empty if there is none. */
  public String comment() {
    return json.has("comment") ? json.get("comment").getAsString() : "";
  }

  String toJson() {
    return json.toString();
  }
}
