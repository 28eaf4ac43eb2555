package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.lakeio.Table;
import io.lakeio.Writer;
import java.lang.management.ManagementFactory;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.junit.jupiter.api.Test;

class RowAppenderTest extends WriteFixture {
  private static final int ROWS = 50_000;

  @Test
  void copiesRowsOutOfSparksPagesWithoutAllocating() {
    Dataset<Row> source =
        spark.sql(
            "SELECT 'é😀' a, -1.5 b, CAST(-300.25 AS DECIMAL(30, 2)) c,"
                + " array(named_struct('d', X'01')) e, map('f', 2L) g");
    sql("CREATE TABLE t (" + source.schema().toDDL() + ")");
    InternalRow plain = source.queryExecution().executedPlan().executeCollect()[0];
    UnsafeRow row = inAPage(UnsafeProjection.create(source.schema()).apply(plain));

    try (Table table = lake.table("t");
        Writer writer = table.newWriter()) {
      RowAppender appender = new RowAppender(writer::column, row.numFields());
      ThreadMXBean thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
      long before = 0;
      for (int i = 0; i < 2 * ROWS; i++) {
        // The first half grows the buffers.
        before = i == ROWS ? thread.getCurrentThreadAllocatedBytes() : before;
        appender.append(row);
        writer.endRow();
      }
      // One object for each row would take at least twice as much.
      assertThat(thread.getCurrentThreadAllocatedBytes() - before).isLessThan(8L * ROWS);
      writer.commit();
    }
    assertThat(rows("SELECT a, b, c, hex(e[0].d), g['f'], count(*) FROM t GROUP BY ALL"))
        .containsExactly("é😀|-1.5|-300.25|01|2|" + 2 * ROWS);
  }

  private static UnsafeRow inAPage(UnsafeRow row) {
    long[] page = new long[1 + row.getSizeInBytes() / Long.BYTES];
    long start = Platform.LONG_ARRAY_OFFSET + (long) Long.BYTES;
    row.writeToMemory(page, start);
    UnsafeRow moved = new UnsafeRow(row.numFields());
    moved.pointTo(page, start, row.getSizeInBytes());
    return moved;
  }
}
