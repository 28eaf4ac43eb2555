package io.lakeio.spark;

import io.lakeio.Filter;
import io.lakeio.TableInfo;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.catalog.SupportsDeleteV2;
import org.apache.spark.sql.connector.catalog.SupportsMetadataColumns;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsRowLevelOperations;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.RowLevelOperationBuilder;
import org.apache.spark.sql.connector.write.RowLevelOperationInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.slf4j.LoggerFactory;

/**
 * A table with the columns that it had when Spark loaded it. A DataFrame or a view may keep it for
 * long, so it holds no handle, and each query chooses its own snapshot unless the table is pinned.
 */
final class LakeTable
    implements SupportsRead,
        SupportsWrite,
        SupportsDeleteV2,
        SupportsRowLevelOperations,
        SupportsMetadataColumns {
  private final String catalog;
  private final LakeSettings settings;
  private final TableInfo info;
  private final boolean pinned;
  private boolean hasFunctions = true;

  LakeTable(String catalog, LakeSettings settings, TableInfo info, boolean pinned) {
    this.catalog = catalog;
    this.settings = settings;
    this.info = info;
    this.pinned = pinned;
  }

  LakeSettings settings() {
    return settings;
  }

  TableInfo info() {
    return info;
  }

  /** For a stream that names the format: Spark then knows no catalog to find transforms in. */
  LakeTable withoutFunctions() {
    LakeTable copy = new LakeTable(catalog, settings, info, pinned);
    copy.hasFunctions = false;
    return copy;
  }

  boolean hasFunctions() {
    return hasFunctions;
  }

  boolean isKeyed() {
    return !info.definition().primaryKey().isEmpty();
  }

  /** Whether time travel chose the snapshot of {@link #info}. */
  boolean isPinned() {
    return pinned;
  }

  /** The snapshot that every scan of the query now being planned must read. */
  long snapshot() {
    return pinned ? info.snapshot() : QuerySnapshots.of(info.id(), this::latestSnapshot);
  }

  long latestSnapshot() {
    return with(table -> table.describe().snapshot());
  }

  /** Opens the table for one piece of work, with the columns of {@link #info}. */
  <T> T with(Function<io.lakeio.Table, T> work) {
    try (SharedLake lake = settings.open();
        io.lakeio.Table table = lake.get().table(info.ref())) {
      return work.apply(table);
    }
  }

  /**
   * Has Spark read the table's cached queries again, after a commit that it does not know to be of
   * this table. It never throws, since the commit stands.
   */
  void refreshCache() {
    String[] parts = info.name().split("\\.", 2);
    String quoted =
        Names.quote(catalog) + "." + Names.quote(parts[0]) + "." + Names.quote(parts[1]);
    try {
      SparkSession.active().catalog().refreshTable(quoted);
    } catch (Exception e) { // Scala's checked exceptions come undeclared.
      LoggerFactory.getLogger(LakeTable.class).warn("Could not refresh the cache of {}", this, e);
    }
  }

  @Override
  public String name() {
    return catalog + "." + info.name();
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return SparkTypes.toDeclared(info.definition().columns());
  }

  @Override
  public Transform[] partitioning() {
    return info.partitions().stream().map(TableDefinitions::toSpark).toArray(Transform[]::new);
  }

  @Override
  public Map<String, String> properties() {
    return TableDefinitions.properties(info.definition());
  }

  @Override
  public Set<TableCapability> capabilities() {
    Set<TableCapability> all =
        EnumSet.of(TableCapability.BATCH_READ, TableCapability.MICRO_BATCH_READ);
    all.addAll(LakeWriteBuilder.CAPABILITIES);
    return all;
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new LakeScanBuilder(this, false, new ReadOptions(options));
  }

  @Override
  public MetadataColumn[] metadataColumns() {
    return isKeyed() ? new MetadataColumn[0] : new MetadataColumn[] {FileScan.METADATA};
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo write) {
    return LakeWriteBuilder.of(this, write);
  }

  @Override
  public RowLevelOperationBuilder newRowLevelOperationBuilder(RowLevelOperationInfo operation) {
    return () -> Statement.of(this, operation.command());
  }

  @Override
  public boolean canDeleteWhere(Predicate[] predicates) {
    return Filters.toLake(predicates, info.definition().columns()).isPresent();
  }

  @Override
  public void deleteWhere(Predicate[] predicates) {
    Filter filter = Filters.toLake(predicates, info.definition().columns()).orElseThrow();
    with(table -> table.delete(filter));
  }

  @Override
  public boolean truncateTable() {
    with(io.lakeio.Table::truncate);
    return true;
  }

  /** CACHE TABLE finds its entry again by comparing tables. */
  @Override
  public boolean equals(Object other) {
    return other instanceof LakeTable that
        && name().equals(that.name())
        && info.ref().equals(that.info.ref())
        && pinned == that.pinned
        && (!pinned || info.snapshot() == that.info.snapshot());
  }

  @Override
  public int hashCode() {
    return info.ref().hashCode();
  }

  @Override
  public String toString() {
    return name();
  }
}
