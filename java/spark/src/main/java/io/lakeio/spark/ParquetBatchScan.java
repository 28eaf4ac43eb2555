package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.ParquetFiles;
import io.lakeio.ParquetScan;
import io.lakeio.Split;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.util.TaskCompletionListener;

/** A read of Parquet files, divided as Spark's settings for its own file sources say. */
final class ParquetBatchScan implements Batch, SupportsReportStatistics {
  static final int NO_LIMIT = -1;

  private final ParquetTable table;
  private final List<Field> columns;
  private final List<Filter> filters;
  private final String filterText;
  private final int limit;
  private List<Split> splits;

  ParquetBatchScan(
      ParquetTable table, List<Field> columns, List<Filter> filters, String filterText, int limit) {
    this.table = table;
    this.columns = columns;
    this.filters = List.copyOf(filters);
    this.filterText = filterText;
    this.limit = limit;
  }

  private synchronized List<Split> splits() {
    if (splits == null) {
      SQLConf conf = SQLConf.get();
      int tasks =
          conf.filesMinPartitionNum().isDefined()
              ? (Integer) conf.filesMinPartitionNum().get()
              : SparkSession.active().sparkContext().defaultParallelism();
      ParquetScan scan = table.options().newScan();
      scan.select(columns.stream().map(Field::name).toList());
      scan.splitBytes(conf.filesMaxPartitionBytes(), tasks);
      if (!filters.isEmpty()) {
        scan.filter(Filter.and(filters));
      }
      if (limit != NO_LIMIT) {
        scan.limit(limit);
      }
      splits = scan.plan(table.fields());
    }
    return splits;
  }

  @Override
  public StructType readSchema() {
    return SparkTypes.toSpark(columns);
  }

  @Override
  public String description() {
    String limited = limit == NO_LIMIT ? "" : ", PushedLimit: " + limit;
    return ParquetFormat.NAME + " PushedFilters: " + filterText + limited;
  }

  @Override
  public Statistics estimateStatistics() {
    List<Split> all = splits();
    return new Size(
        OptionalLong.of(all.stream().mapToLong(Split::bytes).sum()),
        all.stream().allMatch(Split::exact)
            ? OptionalLong.of(all.stream().mapToLong(Split::rows).sum())
            : OptionalLong.empty());
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    return splits().stream().map(Part::new).toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return new Readers(table.options().files());
  }

  /** Spark reuses the exchange above equal scans. */
  @Override
  public boolean equals(Object other) {
    return other instanceof ParquetBatchScan that
        && table.equals(that.table)
        && columns.equals(that.columns)
        && filters.equals(that.filters)
        && limit == that.limit;
  }

  @Override
  public int hashCode() {
    return Objects.hash(table, columns, filters, limit);
  }

  private record Size(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

  private record Part(Split split) implements InputPartition {}

  private record Readers(ParquetFiles files) implements PartitionReaderFactory {
    @Override
    public boolean supportColumnarReads(InputPartition partition) {
      return true;
    }

    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
      Split split = ((Part) partition).split();
      // While it reads, Spark overwrites the task's input size with Hadoop's count, which is 0.
      TaskCompletionListener countBytes =
          task -> task.taskMetrics().inputMetrics().incBytesRead(split.bytes());
      TaskContext.get().addTaskCompletionListener(countBytes);
      return new BatchReader(List.of(() -> files.read(split.text())), true);
    }

    @Override
    public PartitionReader<InternalRow> createReader(InputPartition partition) {
      throw new UnsupportedOperationException("Parquet files are read in columns");
    }
  }
}
