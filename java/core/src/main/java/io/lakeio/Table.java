package io.lakeio;

import java.util.List;

/** An open table, which always sees the latest state. It is safe for many threads. */
public final class Table implements AutoCloseable {
  private final Handle handle;

  Table(long handle) {
    this.handle = new Handle("table", handle);
  }

  public TableInfo describe() {
    try (Call call = new Call()) {
      long schema = call.zeros(ArrowSchemas.WORDS);
      String json = call.runForText(c -> Native.tableDescribe(handle.get(), schema, call.out(), c));
      return new TableInfo(ArrowSchemas.take(schema), Json.parseObject(json));
    }
  }

  /** Opens a writer for all of the table's columns. */
  public Writer newWriter() {
    return newWriter(describe().definition().columns());
  }

  /** Opens a writer for these columns, which match the table's by name. */
  public Writer newWriter(List<Field> columns) {
    return new Writer(handle, columns);
  }

  /** Starts to describe a read: by default of all rows and columns of the latest snapshot. */
  public Scan scan() {
    return new Scan(handle);
  }

  /** Streams the snapshots: id, time, operation, added_files, removed_files and added_rows. */
  public BatchStream snapshots() {
    return inspect("{\"what\": \"snapshots\"}");
  }

  /**
   * Streams the latest snapshot's files: path, rows, bytes, bucket, run, snapshot and partition.
   */
  public BatchStream files() {
    return inspect("{\"what\": \"files\"}");
  }

  private BatchStream inspect(String request) {
    return BatchStream.open(
        request, (json, out, c) -> Native.tableInspect(handle.get(), json, out, c));
  }

  /**
   * Merges runs into fewer files, which never changes what a scan returns.
   *
   * @param full whether to leave one run in each bucket
   * @return the new snapshot, or the latest if there was nothing to do
   */
  public Snapshot compact(boolean full) {
    try (Call call = new Call()) {
      long request = call.text("{\"full\": " + full + "}");
      String json = call.runForText(c -> Native.tableCompact(handle.get(), request, call.out(), c));
      return new Snapshot(Json.parseObject(json));
    }
  }

  @Override
  public void close() {
    handle.close();
  }
}
