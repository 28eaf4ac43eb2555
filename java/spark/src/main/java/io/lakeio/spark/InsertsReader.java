package io.lakeio.spark;

import io.lakeio.LakeException;
import java.util.Arrays;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Reads for a stream that can only append, and fails at the first change that is not an insert.
 * Splits of changes have the change type as one more column, which Spark does not get.
 */
final class InsertsReader implements PartitionReader<ColumnarBatch> {
  record Factory(SplitReader.Factory splits, String table, int width)
      implements SplitReader.ColumnarFactory {
    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition task) {
      return new InsertsReader(splits.createColumnarReader(task), table, width);
    }
  }

  private static final UTF8String INSERT = UTF8String.fromString("+I");

  private final SplitReader changes;
  private final String table;
  private final int width;
  private ColumnarBatch current;

  private InsertsReader(SplitReader changes, String table, int width) {
    this.changes = changes;
    this.table = table;
    this.width = width;
  }

  @Override
  public boolean next() {
    if (!changes.next()) {
      return false;
    }
    ColumnarBatch batch = changes.get();
    if (batch.numCols() > width) {
      requireInserts(batch.column(width), batch.numRows());
    }
    ColumnVector[] columns = new ColumnVector[width];
    Arrays.setAll(columns, batch::column);
    current = new ColumnarBatch(columns, batch.numRows());
    return true;
  }

  private void requireInserts(ColumnVector types, int rows) {
    for (int row = 0; row < rows; row++) {
      if (!INSERT.equals(types.getUTF8String(row))) {
        throw new LakeException.InvalidInput(
            "a commit updated or deleted rows of "
                + table
                + ", and a stream of the table can only append; stream its view $changes, or set"
                + " scan.removed-rows to ignore for just the inserted and updated rows");
      }
    }
  }

  @Override
  public ColumnarBatch get() {
    return current;
  }

  @Override
  public CustomTaskMetric[] currentMetricsValues() {
    return changes.currentMetricsValues();
  }

  @Override
  public void close() {
    changes.close();
  }
}
