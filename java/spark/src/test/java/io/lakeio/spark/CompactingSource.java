package io.lakeio.spark;

import io.lakeio.Lake;
import io.lakeio.Writer;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A source of the one row {@code id = 1}. Planning a scan of it adds a 0 to, and compacts, the
 * table {@code t} of the warehouse in its path, which puts a commit in the middle of Spark's
 * planning of a statement.
 */
public final class CompactingSource implements TableProvider, SupportsRead, LocalScan {
  public CompactingSource() {}

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    try (Lake lake = Lake.connect(Map.of("warehouse", options.get("path")));
        io.lakeio.Table table = lake.table("t");
        Writer writer = table.newWriter()) {
      writer.column(0).appendInt(0);
      writer.endRow();
      writer.commit();
      table.compact(true);
    }
    return () -> this;
  }

  @Override
  public InternalRow[] rows() {
    return new InternalRow[] {new GenericInternalRow(new Object[] {1})};
  }

  @Override
  public StructType readSchema() {
    return new StructType().add("id", "int");
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return readSchema();
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return readSchema();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitions, Map<String, String> options) {
    return this;
  }

  @Override
  public String name() {
    return "compacting";
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }
}
