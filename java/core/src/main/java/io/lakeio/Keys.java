package io.lakeio;

import java.util.List;

/**
 * Keys to look up with {@link Scan#get}: append one value to each {@link #column}, then call {@link
 * #endRow}. It is for one thread, and holds nothing to close.
 */
public final class Keys {
  private final List<Field> columns;
  private final ColumnBuilder batch;

  /** Starts an empty list of keys. The columns are the primary key's, in any order. */
  public Keys(List<Field> columns) {
    this.columns = List.copyOf(columns);
    batch = new ColumnBuilder(Field.of("", Type.struct(columns)), "", new ColumnBuilder.Weight());
  }

  public ColumnBuilder column(int index) {
    return batch.child(index);
  }

  public void endRow() {
    batch.endNested();
  }

  public int size() {
    return batch.size();
  }

  public void clear() {
    batch.clear();
  }

  BatchStream get(Handle table, String request) {
    batch.checkChildren(batch.size());
    NativeLibrary.load();
    try (Memory memory = new Memory()) {
      long schema = ArrowSchemas.write(columns, memory);
      long keys = batch.export(memory);
      return BatchStream.open(
          request, (json, out, c) -> Native.get(table.get(), json, schema, keys, out, c));
    }
  }
}
