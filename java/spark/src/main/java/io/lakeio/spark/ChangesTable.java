package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The view {@code t$changes}: a table's changelog, for a query or a stream. */
record ChangesTable(LakeTable table) implements SupportsRead {
  static final String VIEW = "changes";
  static final String CHANGE_TYPE = "_change_type";
  static final String SNAPSHOT = "_snapshot";

  static List<Field> columnsOf(LakeTable table) {
    List<Field> columns = new ArrayList<>(table.info().definition().columns());
    columns.add(Field.of(CHANGE_TYPE, Type.STRING).withNullable(false));
    columns.add(Field.of(SNAPSHOT, Type.INT64).withNullable(false));
    return columns;
  }

  @Override
  public String name() {
    return table.name() + "$" + VIEW;
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return SparkTypes.toSpark(columnsOf(table));
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ, TableCapability.MICRO_BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new LakeScanBuilder(table, true, new ReadOptions(options));
  }
}
