package io.lakeio.spark;

import io.lakeio.TableInfo;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A table with the columns that it had when Spark loaded it. A DataFrame or a view may keep it for
 * long, so it holds no handle, and each query chooses its own snapshot unless the table is pinned.
 */
final class LakeTable implements SupportsRead {
  private final String catalog;
  private final LakeSettings settings;
  private final TableInfo info;
  private final boolean pinned;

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
    return EnumSet.of(TableCapability.BATCH_READ, TableCapability.MICRO_BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new LakeScanBuilder(this, false, new ReadOptions(options));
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
