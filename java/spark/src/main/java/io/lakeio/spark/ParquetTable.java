package io.lakeio.spark;

import io.lakeio.Field;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Parquet files as a table. Its columns are fixed at first use; each query lists the files anew.
 */
final class ParquetTable implements SupportsRead {
  private final ParquetOptions options;

  /** Not asked before a save, whose folder need not exist. */
  private final Supplier<List<Field>> source;

  private List<Field> columns;

  ParquetTable(ParquetOptions options, Supplier<List<Field>> columns) {
    this.options = options;
    this.source = columns;
  }

  synchronized List<Field> fields() {
    if (columns == null) {
      columns = source.get();
    }
    return columns;
  }

  ParquetOptions options() {
    return options;
  }

  @Override
  public String name() {
    List<String> paths = options.paths();
    String first = paths.isEmpty() ? "" : " " + paths.get(0);
    return ParquetFormat.NAME + first + (paths.size() > 1 ? " and others" : "");
  }

  @Override
  @SuppressWarnings("deprecation") // Spark still demands it.
  public StructType schema() {
    return SparkTypes.toSpark(fields());
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap ignored) {
    return new ParquetScanBuilder(this);
  }
}
