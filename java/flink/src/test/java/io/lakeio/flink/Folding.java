package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Lake;
import io.lakeio.Table;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.Row;

/**
 * The table {@code t}, which folds the numbers from 1 by their remainder. Its sum shows a lost or a
 * repeated row, and its last value a wrong order.
 */
final class Folding {
  static final int KEYS = 50;

  /** More than a {@link Brake} lets through before a test times out. */
  static final long ROWS = 400_000;

  private Folding() {}

  /** The options are more of the form {@code 'key' = 'value'}. */
  static String createTable(String... options) {
    List<String> all = new ArrayList<>(List.of(options));
    all.add("'merge-engine' = 'aggregation'");
    all.add("'fields.total.aggregate-function' = 'sum'");
    all.add("'fields.latest.aggregate-function' = 'last_value'");
    return "CREATE TABLE t (id BIGINT PRIMARY KEY NOT ENFORCED, total BIGINT, latest BIGINT) WITH ("
        + String.join(", ", all)
        + ")";
  }

  /** The numbers in order, behind a new brake. */
  static DataStream<Long> numbers(StreamExecutionEnvironment streams, boolean fails) {
    return streams
        .fromSequence(1, ROWS)
        .setParallelism(1)
        .map(new Brake<Long>(fails), Types.LONG)
        .setParallelism(1);
  }

  static TableResult insert(StreamTableEnvironment tables, DataStream<Long> numbers, int writers) {
    tables.createTemporaryView("numbers", numbers);
    return tables.executeSql(
        String.format(
            "INSERT INTO t /*+ OPTIONS('sink.parallelism' = '%d') */"
                + " SELECT MOD(f0, %d), f0, f0 FROM numbers",
            writers, KEYS));
  }

  static DataStream<RowData> rows(DataStream<Long> numbers) {
    LogicalType number = DataTypes.BIGINT().getLogicalType();
    return numbers
        .<RowData>map(
            n -> GenericRowData.of(n % KEYS, n, n),
            InternalTypeInfo.ofFields(number, number, number))
        .setParallelism(numbers.getParallelism());
  }

  /** The greatest number in the table, or 0. */
  static long reached(Lake lake) {
    return reached(StoredRows.of(lake, "t"));
  }

  private static long reached(List<Row> rows) {
    return rows.stream().mapToLong(row -> row.<Long>getFieldAs(2)).max().orElse(0);
  }

  static void assertComplete(Lake lake) {
    assertThat(StoredRows.of(lake, "t")).containsExactlyInAnyOrderElementsOf(foldedUpTo(ROWS));
  }

  /**
   * Checks that each snapshot after one holds all the numbers up to some point, and no others.
   * Returns the last that it checked.
   */
  static long assertWholeCheckpoints(Lake lake, long after) {
    long latest;
    try (Table table = lake.table("t")) {
      latest = table.describe().snapshot();
    }
    for (long snapshot = after + 1; snapshot <= latest; snapshot++) {
      List<Row> rows = StoredRows.of(lake, "t", snapshot);
      assertThat(rows)
          .as("snapshot %d", snapshot)
          .containsExactlyInAnyOrderElementsOf(foldedUpTo(reached(rows)));
    }
    return latest;
  }

  private static List<Row> foldedUpTo(long end) {
    List<Row> rows = new ArrayList<>();
    for (long first = 1; first <= Math.min(end, KEYS); first++) {
      long count = (end - first) / KEYS + 1;
      long last = first + (count - 1) * KEYS;
      rows.add(Row.of(first % KEYS, (first + last) * count / 2, last));
    }
    return rows;
  }
}
