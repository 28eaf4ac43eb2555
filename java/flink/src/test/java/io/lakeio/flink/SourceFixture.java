package io.lakeio.flink;

import io.lakeio.Change;
import io.lakeio.ColumnBuilder;
import io.lakeio.Table;
import io.lakeio.Writer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Function;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Changes tables behind Flink's back, so that a test's only jobs are the reads that it checks. */
abstract class SourceFixture extends FlinkFixture {
  /** A hint with these {@code key=value} options, under which a stream finds commits quickly. */
  static String hint(String... options) {
    List<String> pairs = new ArrayList<>(List.of("'continuous.discovery-interval' = '20 ms'"));
    for (String option : options) {
      pairs.add("'" + option.replaceFirst("=", "' = '") + "'");
    }
    return " /*+ OPTIONS(" + String.join(", ", pairs) + ") */ ";
  }

  <T> T withTable(String name, Function<Table, T> action) {
    try (Table table = lake.table(name)) {
      return action.apply(table);
    }
  }

  /** Commits rows of Integer, Long, Double and String values, and returns the snapshot. */
  long commit(String name, List<Row> rows) {
    try (Table table = lake.table(name);
        Writer writer = table.newWriter()) {
      for (Row row : rows) {
        for (int i = 0; i < row.getArity(); i++) {
          append(writer.column(i), row.getField(i));
        }
        writer.endRow(row.getKind() == RowKind.DELETE ? Change.DELETE : Change.INSERT);
      }
      return writer.commit().id();
    }
  }

  long commit(String name, Row... rows) {
    return commit(name, List.of(rows));
  }

  private static void append(ColumnBuilder column, Object value) {
    if (value == null) {
      column.appendNull();
    } else if (value instanceof Integer) {
      column.appendInt((Integer) value);
    } else if (value instanceof Long) {
      column.appendLong((Long) value);
    } else if (value instanceof Double) {
      column.appendDouble((Double) value);
    } else {
      column.appendString((String) value);
    }
  }

  /** Expires all that tags and consumers allow, and returns how many snapshots that was. */
  long expire(String name) {
    return withTable(name, table -> table.history().expireSnapshots(1, Duration.ZERO));
  }

  OptionalLong consumer(String table, String name) {
    return withTable(table, open -> open.history().consumer(name));
  }

  Follower follow(String query) {
    return new Follower(tables.executeSql(query));
  }

  static Row delete(Object... values) {
    return Row.ofKind(RowKind.DELETE, values);
  }

  static Row before(Object... values) {
    return Row.ofKind(RowKind.UPDATE_BEFORE, values);
  }

  static Row after(Object... values) {
    return Row.ofKind(RowKind.UPDATE_AFTER, values);
  }
}
