package io.lakeio;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.List;

/** A read of plain Parquet files that is being put together. It lists them anew on each use. */
public final class ParquetScan {
  private final JsonObject request;

  ParquetScan(JsonObject request) {
    this.request = request;
  }

  /** Takes the files of all subfolders, and no columns from their names. */
  public ParquetScan recursive(boolean recursive) {
    request.addProperty("recursive", recursive);
    return this;
  }

  /** Lets columns match whose names differ only in case. */
  public ParquetScan ignoreCase(boolean ignoreCase) {
    request.addProperty("ignore_case", ignoreCase);
    return this;
  }

  /** By default all are read. None gives batches with rows but no columns. */
  public ParquetScan select(List<String> columns) {
    request.add("columns", Json.array(columns));
    return this;
  }

  public ParquetScan filter(Filter filter) {
    request.add("filter", filter.toJson());
    return this;
  }

  /** Applies to each split. */
  public ParquetScan limit(long rows) {
    request.addProperty("limit", rows);
    return this;
  }

  /**
   * Cuts larger files between their row groups, and packs smaller ones together. Splits are smaller
   * if there would be fewer than {@code tasks}. By default each file is a split.
   */
  public ParquetScan splitBytes(long bytes, int tasks) {
    request.addProperty("split_bytes", bytes);
    request.addProperty("tasks", tasks);
    return this;
  }

  /**
   * Returns the columns that all the files can be read as: those in the footers of the first so
   * many files, and those that folders named {@code name=value} set.
   */
  public List<Field> describe(int footers) {
    JsonObject whole = request.deepCopy();
    whole.addProperty("action", "describe");
    whole.addProperty("footers", footers);
    try (Call call = new Call()) {
      long schema = call.zeros(ArrowSchemas.WORDS);
      call.run(c -> Native.parquetFiles(call.text(whole.toString()), schema, 0, c));
      return ArrowSchemas.take(schema);
    }
  }

  /**
   * Divides a read of the files, as these columns, for {@link ParquetFiles#read}. The rows of a
   * split are known only if it is {@link Split#exact}, as it is with no columns and no filter.
   */
  public List<Split> plan(List<Field> columns) {
    JsonObject whole = request.deepCopy();
    whole.addProperty("action", "plan");
    try (Call call = new Call()) {
      long json = call.text(whole.toString());
      long schema = ArrowSchemas.write(columns, call);
      String plan = call.runForText(c -> Native.parquetFiles(json, schema, call.out(), c));
      List<Split> splits = new ArrayList<>();
      Json.parseObject(plan)
          .getAsJsonArray("splits")
          .forEach(split -> splits.add(new Split(split.getAsJsonObject())));
      return splits;
    }
  }
}
