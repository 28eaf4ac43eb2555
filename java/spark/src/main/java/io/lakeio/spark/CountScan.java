package io.lakeio.spark;

import io.lakeio.Split;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * Gives partial counts, for Spark to add up. The catalog knows those of exact splits, and executors
 * count the others without reading a column for Spark.
 */
record CountScan(Selection selection, List<Predicate> pushed, int width, ReadOptions options)
    implements Scan, Batch {

  private record Part(long known, List<Split> toCount) implements InputPartition {}

  @Override
  public StructType readSchema() {
    StructType schema = new StructType();
    for (int i = 0; i < width; i++) {
      schema = schema.add("count" + i, DataTypes.LongType, false);
    }
    return schema;
  }

  @Override
  public String description() {
    return LakeScan.describe(selection, pushed) + ", PushedAggregates: [COUNT(*)]";
  }

  @Override
  public CustomMetric[] supportedCustomMetrics() {
    return StoredBytes.declaration();
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    Tasks tasks = new Tasks(options);
    List<Split> splits = selection.plan(scan -> scan);
    long target = tasks.targetBytes(inexact(splits));
    if (inexact(splits).stream().anyMatch(split -> split.bytes() > target)) {
      splits = selection.plan(scan -> scan.splitBytes(target));
    }
    // There is always this part, since the sum of no counts would be NULL.
    List<Part> parts = new ArrayList<>();
    parts.add(
        new Part(splits.stream().filter(Split::exact).mapToLong(Split::rows).sum(), List.of()));
    tasks.pack(inexact(splits), target).forEach(task -> parts.add(new Part(0, task.splits())));
    return parts.toArray(InputPartition[]::new);
  }

  private static List<Split> inexact(List<Split> splits) {
    return splits.stream().filter(split -> !split.exact()).toList();
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return new Factory(selection.table().settings(), width);
  }

  private record Factory(LakeSettings settings, int width) implements PartitionReaderFactory {
    @Override
    public PartitionReader<InternalRow> createReader(InputPartition partition) {
      Part part = (Part) partition;
      return new Counter(new SplitReader(settings, part.toCount(), false), part.known(), width);
    }
  }

  private static final class Counter implements PartitionReader<InternalRow> {
    private final SplitReader batches;
    private final Object[] row;
    private long count;

    Counter(SplitReader batches, long known, int width) {
      this.batches = batches;
      this.count = known;
      this.row = new Object[width];
    }

    @Override
    public boolean next() {
      if (row[0] != null) {
        return false;
      }
      while (batches.next()) {
        count += batches.get().numRows();
      }
      Arrays.fill(row, count);
      return true;
    }

    @Override
    public InternalRow get() {
      return new GenericInternalRow(row);
    }

    @Override
    public CustomTaskMetric[] currentMetricsValues() {
      return batches.currentMetricsValues();
    }

    @Override
    public void close() {
      batches.close();
    }
  }
}
