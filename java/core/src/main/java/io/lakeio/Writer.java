package io.lakeio;

import static java.util.stream.Collectors.toList;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Writes rows: append one value to each {@link #column}, then call {@link #endRow}. Rows gather in
 * column batches, and cross into the library a batch at a time, so a bad row may be reported by a
 * later call. After such an error the unprepared rows are gone and every call repeats it.
 *
 * <p>A writer is for one thread at a time, but any thread may close it.
 */
public final class Writer implements AutoCloseable {
  private static final int BATCH_ROWS = 8192;
  private static final int BATCH_BYTES = 4 << 20;

  private final ColumnBuilder.Weight weight = new ColumnBuilder.Weight();
  private final List<Field> fields;
  private final int columnCount;

  /** The batch, a struct of the columns and then the change column. */
  private final ColumnBuilder batch;

  private final Handle handle;
  private LakeException failure;

  Writer(Handle table, List<Field> columns, boolean evolveSchema) {
    String changeColumn = unusedName(columns);
    columnCount = columns.size();
    fields = new ArrayList<>(columns);
    fields.add(Field.of(changeColumn, Type.INT8).withNullable(false));
    batch = new ColumnBuilder(Field.of("", Type.struct(fields)), "", weight);
    try (Call call = new Call()) {
      JsonObject request = Json.object(Map.of("change_column", changeColumn));
      request.addProperty("evolve_schema", evolveSchema);
      long options = call.text(request.toString());
      long writer = call.runForLong(c -> Native.writerOpen(table.get(), options, call.out(), c));
      handle = new Handle("writer", writer);
    }
  }

  /** A writer of one plain Parquet file, which has no change column. */
  Writer(JsonObject file, List<Field> columns) {
    columnCount = columns.size();
    fields = List.copyOf(columns);
    batch = new ColumnBuilder(Field.of("", Type.struct(fields)), "", weight);
    try (Call call = new Call()) {
      long options = call.text(file.toString());
      handle =
          new Handle("writer", call.runForLong(c -> Native.writerOpen(0, options, call.out(), c)));
    }
    try {
      send(); // Even a file with no rows has the columns.
    } catch (LakeException e) {
      close();
      throw e;
    }
  }

  private static String unusedName(List<Field> columns) {
    List<String> taken = columns.stream().map(Field::name).collect(toList());
    String name = "_lakeio_change";
    while (taken.contains(name)) {
      name += "_";
    }
    return name;
  }

  /** The builder of a column, which stays the same for the life of the writer. */
  public ColumnBuilder column(int index) {
    return batch.child(Objects.checkIndex(index, columnCount));
  }

  /** Ends a row that is an insert, or an upsert if the table has a key. */
  public void endRow() {
    endRow(Change.INSERT);
  }

  public void endRow(Change change) {
    checkUsable();
    if (fields.size() > columnCount) {
      batch.child(columnCount).appendByte(change.code);
    } else if (change != Change.INSERT) {
      failure = new LakeException.InvalidInput("a Parquet file takes only inserts, not " + change);
      throw failure;
    }
    batch.endNested();
    if (batch.size() >= BATCH_ROWS || weight.bytes >= BATCH_BYTES) {
      flush();
    }
  }

  /**
   * The first phase of a commit: makes the rows so far durable, but not visible. The writer then
   * starts on its next write.
   *
   * @return opaque text for {@link Lake#commit}, in any process; empty if there were no rows
   */
  public Optional<String> prepare() {
    flush();
    try (Call call = new Call()) {
      return Optional.ofNullable(
          call.runForText(c -> Native.writerPrepare(handle.get(), call.out(), c)));
    }
  }

  /** The rows that a result of {@link #prepare} stores, which a merge may have made fewer. */
  public static long rowsOf(String stagedWrite) {
    return Json.number(Json.parseObject(stagedWrite), "rows");
  }

  /** The size of the files of a result of {@link #prepare}. */
  public static long bytesOf(String stagedWrite) {
    return Json.number(Json.parseObject(stagedWrite), "bytes");
  }

  /** Both phases at once. Without rows it returns the latest snapshot. */
  public Snapshot commit() {
    flush();
    try (Call call = new Call()) {
      String json = call.runForText(c -> Native.writerCommit(handle.get(), call.out(), c));
      return new Snapshot(Json.parseObject(json));
    }
  }

  private void flush() {
    checkUsable();
    batch.checkChildren(batch.size());
    if (batch.size() > 0) {
      send();
    }
  }

  private void send() {
    try (Call call = new Call()) {
      long schema = ArrowSchemas.write(fields, call);
      long array = batch.export(call);
      call.run(c -> Native.writerWriteBatch(handle.get(), schema, array, c));
      batch.clear();
      weight.bytes = 0;
    } catch (LakeException e) {
      // The library may never have seen this batch, and must not commit the others without it.
      failure = e;
      throw e;
    }
  }

  private void checkUsable() {
    handle.checkOpen();
    if (failure != null) {
      throw failure;
    }
  }

  /** Cancels a running call, and discards the rows that are not prepared. */
  @Override
  public void close() {
    handle.close();
  }
}
