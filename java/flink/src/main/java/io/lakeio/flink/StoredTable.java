package io.lakeio.flink;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogTable;

/**
 * A table as the catalog gave it to Flink. Flink copies it with a statement's hints mixed into the
 * options, and the copy can still tell the two apart.
 */
final class StoredTable implements CatalogTable {
  final StatementScan.Link statement = new StatementScan.Link();

  private final CatalogTable table;
  private final Map<String, String> storedOptions;

  StoredTable(CatalogTable table) {
    this(table, table.getOptions());
  }

  private StoredTable(CatalogTable table, Map<String, String> storedOptions) {
    this.table = table;
    this.storedOptions = storedOptions;
  }

  Map<String, String> hints() {
    Map<String, String> hints = new HashMap<>(getOptions());
    hints.entrySet().removeAll(storedOptions.entrySet());
    return hints;
  }

  @Override
  public CatalogTable copy(Map<String, String> options) {
    return new StoredTable(table.copy(options), storedOptions);
  }

  @Override
  public CatalogTable copy() {
    return copy(getOptions());
  }

  @Override
  public Schema getUnresolvedSchema() {
    return table.getUnresolvedSchema();
  }

  @Override
  public boolean isPartitioned() {
    return table.isPartitioned();
  }

  @Override
  public List<String> getPartitionKeys() {
    return table.getPartitionKeys();
  }

  @Override
  public Map<String, String> getOptions() {
    return table.getOptions();
  }

  @Override
  public String getComment() {
    return table.getComment();
  }

  @Override
  public Optional<Long> getSnapshot() {
    return table.getSnapshot();
  }

  @Override
  public Optional<String> getDescription() {
    return table.getDescription();
  }

  @Override
  public Optional<String> getDetailedDescription() {
    return table.getDetailedDescription();
  }

  /** The planner compares tables to find the parts of a plan that it may share. */
  @Override
  public boolean equals(Object other) {
    return other instanceof StoredTable && table.equals(((StoredTable) other).table);
  }

  @Override
  public int hashCode() {
    return table.hashCode();
  }

  @Override
  public String toString() {
    return table.toString();
  }
}
