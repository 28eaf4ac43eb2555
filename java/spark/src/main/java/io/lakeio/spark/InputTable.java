package io.lakeio.spark;

import java.util.EnumSet;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The view {@code t$input}: a table that takes rows with other columns than its own, by name.
 *
 * <p>Spark refuses a change column or a new column before the table sees a write's options, unless
 * the table takes any schema. One that does gets no casts, no columns by position, no UPDATE and no
 * MERGE, so this has to be a second name.
 */
record InputTable(LakeTable table) implements SupportsWrite {
  static final String VIEW = "input";

  /** Leads a write whose options need this view to it. */
  static Identifier route(Identifier table, CaseInsensitiveStringMap options) {
    WriteOptions write = WriteOptions.parse(options);
    boolean needed = write.changeColumn() != null || write.evolveSchema();
    return needed && !table.name().endsWith("$" + VIEW)
        ? Identifier.of(table.namespace(), table.name() + "$" + VIEW)
        : table;
  }

  @Override
  public String name() {
    return table.name() + "$" + VIEW;
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return table.schema();
  }

  @Override
  public Transform[] partitioning() {
    return table.partitioning();
  }

  @Override
  public Set<TableCapability> capabilities() {
    Set<TableCapability> capabilities = EnumSet.of(TableCapability.ACCEPT_ANY_SCHEMA);
    capabilities.addAll(LakeWriteBuilder.CAPABILITIES);
    return capabilities;
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    return LakeWriteBuilder.of(table, info).afterJob(table::refreshCache);
  }
}
