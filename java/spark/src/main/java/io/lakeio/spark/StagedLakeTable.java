package io.lakeio.spark;

import io.lakeio.LakeException;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import java.util.Set;
import java.util.UUID;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;

/**
 * The table of a CREATE TABLE AS SELECT or a REPLACE TABLE. It is filled under a hidden name, and
 * then takes its own in one step. It is only ever dropped by the hidden name, so an abort does no
 * harm after a step that seemed to fail and did not.
 */
final class StagedLakeTable implements StagedTable, SupportsWrite {
  private static final String PREFIX = "_lakeio_staged_";

  private final LakeTable staged;
  private final String name;
  private final boolean replaces;

  StagedLakeTable(
      LakeCatalog catalog, Identifier identifier, TableDefinition definition, boolean replaces)
      throws NoSuchNamespaceException {
    // A table that is replaced keeps the spelling of its name.
    String written = catalog.newName(identifier);
    this.name = catalog.find(identifier, null).map(old -> old.info().name()).orElse(written);
    this.replaces = replaces;
    // Ending in the real name, the hidden one is refused now if that would be refused at the end.
    String hidden = PREFIX + UUID.randomUUID() + "_" + identifier.name();
    String qualified = catalog.newName(Identifier.of(identifier.namespace(), hidden));
    try (SharedLake lake = catalog.settings().open();
        Table table = lake.get().createTable(qualified, definition)) {
      staged = new LakeTable(catalog.name(), catalog.settings(), table.describe(), false);
    }
  }

  static boolean isStaged(String table) {
    return table.startsWith(PREFIX);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return staged.schema();
  }

  @Override
  public Transform[] partitioning() {
    return staged.partitioning();
  }

  @Override
  public Set<TableCapability> capabilities() {
    return LakeWriteBuilder.CAPABILITIES;
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    if (replaces && WriteOptions.parse(info.options()).dynamic()) {
      throw new LakeException.InvalidInput(
          "this write would replace the whole table; to replace some partitions, use"
              + " writeTo(...).overwritePartitions()");
    }
    return staged.newWriteBuilder(info);
  }

  @Override
  public void commitStagedChanges() {
    try (SharedLake lake = staged.settings().open();
        Table table = lake.get().table(staged.info().ref())) {
      if (replaces) {
        table.replace(name);
      } else {
        lake.get().renameTable(staged.info().name(), name);
      }
    }
  }

  @Override
  public void abortStagedChanges() {
    new WriteTarget(staged.settings(), staged.info().ref())
        .cleanUp(lake -> lake.dropTable(staged.info().name()));
  }
}
