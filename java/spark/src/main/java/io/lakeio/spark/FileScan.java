package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.Split;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A read of a keyless table that also names the file of each row, or its bucket if the table has a
 * bucket-key. Spark finds with it what a statement has to rewrite.
 */
class FileScan implements Scan, Batch {
  /** The library reserves the prefix, so no table has a column of this name. */
  static final String COLUMN = "_lakeio_file";

  static final MetadataColumn METADATA =
      new MetadataColumn() {
        @Override
        public String name() {
          return COLUMN;
        }

        @Override
        public DataType dataType() {
          return DataTypes.StringType;
        }
      };

  private final LakeTable table;
  private final List<Field> columns;
  private final Tasks tasks;
  private final boolean truncateNanos;
  private final List<Split> splits;

  /** The splits are of these columns, and each has a {@link Split#file}. */
  FileScan(LakeTable table, List<Field> columns, List<Split> splits, ReadOptions options) {
    this.table = table;
    this.columns = columns;
    this.splits = splits;
    this.tasks = new Tasks(options);
    this.truncateNanos = options.truncateNanos();
  }

  List<Split> splits() {
    return splits;
  }

  @Override
  public StructType readSchema() {
    return SparkTypes.toSpark(columns).add(COLUMN, METADATA.dataType());
  }

  @Override
  public String description() {
    return table.name() + ", Files: " + splits.size();
  }

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    List<Split> wanted = splits();
    return tasks.pack(wanted, tasks.targetBytes(wanted)).toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return new Readers(table.settings(), truncateNanos);
  }

  private record Readers(LakeSettings settings, boolean truncateNanos)
      implements SplitReader.ColumnarFactory {
    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition task) {
      return new Reader(this, ((Tasks.Task) task).splits().iterator());
    }
  }

  /** Reads one split after another, and adds the column to each batch. */
  private static final class Reader implements PartitionReader<ColumnarBatch> {
    private final Readers readers;
    private final Iterator<Split> splits;
    private SplitReader rows;
    private UTF8String file;

    Reader(Readers readers, Iterator<Split> splits) {
      this.readers = readers;
      this.splits = splits;
    }

    @Override
    public boolean next() {
      while (rows == null || !rows.next()) {
        if (!splits.hasNext()) {
          return false;
        }
        close();
        Split split = splits.next();
        file = UTF8String.fromString(split.file());
        rows = new SplitReader(readers.settings, List.of(split), readers.truncateNanos);
      }
      return true;
    }

    @Override
    public ColumnarBatch get() {
      ColumnarBatch batch = rows.get();
      ColumnVector[] vectors = new ColumnVector[batch.numCols() + 1];
      for (int i = 0; i < batch.numCols(); i++) {
        vectors[i] = batch.column(i);
      }
      ConstantColumnVector names = new ConstantColumnVector(batch.numRows(), METADATA.dataType());
      names.setUtf8String(file);
      vectors[batch.numCols()] = names;
      return new ColumnarBatch(vectors, batch.numRows());
    }

    @Override
    public void close() {
      if (rows != null) {
        rows.close();
      }
    }
  }
}
