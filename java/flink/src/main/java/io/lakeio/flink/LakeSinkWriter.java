package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.Change;
import io.lakeio.Field;
import io.lakeio.Table;
import io.lakeio.Writer;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.IOUtils;

/** Stages one subtask's rows at each checkpoint, and at the end of the input. */
final class LakeSinkWriter implements CommittingSinkWriter<RowData, String> {
  private final SharedLake lake;
  private Table table;
  private Writer writer;
  private final ValueWriter[] values;

  LakeSinkWriter(LakeSettings settings, String tableName, List<Field> columns) {
    lake = new SharedLake(settings);
    try {
      table = lake.get().table(tableName);
      writer = table.newWriter(columns);
    } catch (RuntimeException e) {
      IOUtils.closeAllQuietly(table, lake);
      throw e;
    }
    values = new ValueWriter[columns.size()];
    Arrays.setAll(values, i -> new ValueWriter(writer.column(i), columns.get(i).name()));
  }

  @Override
  public void write(RowData row, Context context) {
    for (int i = 0; i < values.length; i++) {
      values[i].append(row, i);
    }
    writer.endRow(change(row.getRowKind()));
  }

  private static Change change(RowKind kind) {
    switch (kind) {
      case INSERT:
        return Change.INSERT;
      case UPDATE_BEFORE:
        return Change.UPDATE_BEFORE;
      case UPDATE_AFTER:
        return Change.UPDATE_AFTER;
      case DELETE:
        return Change.DELETE;
    }
    throw new AssertionError(kind);
  }

  /** Flink always follows this with {@link #prepareCommit}, which flushes. */
  @Override
  public void flush(boolean endOfInput) {}

  @Override
  public Collection<String> prepareCommit() {
    return writer.prepare().stream().collect(toList());
  }

  @Override
  public void close() throws Exception {
    IOUtils.closeAll(writer, table, lake);
  }
}
