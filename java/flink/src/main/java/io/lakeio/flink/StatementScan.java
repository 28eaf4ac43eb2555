package io.lakeio.flink;

import io.lakeio.Filter;
import io.lakeio.Split;
import io.lakeio.TableInfo;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.connector.RowLevelModificationScanContext;
import org.apache.flink.table.connector.source.ScanTableSource.ScanRuntimeProvider;
import org.apache.flink.table.types.DataType;

/**
 * What an UPDATE or a DELETE reads, on its way from the statement's source to its sink. The planner
 * meets the table that is changed before any sub-query, so the first source creates this. All scans
 * of that table in the statement read one snapshot.
 */
final class StatementScan implements RowLevelModificationScanContext {
  /** The metadata that locates a row of a keyless table: one of {@link #files}, and a row in it. */
  static final String FILE = "_lakeio_file";

  static final String ROW = "_lakeio_row";

  private final LakeSettings settings;
  private final TableInfo table;
  private Filter filter;
  private List<Split> files = List.of();

  StatementScan(LakeSettings settings, TableInfo table) {
    this.settings = settings;
    this.table = table;
  }

  /** Whether this is the table that the statement changes. */
  boolean changes(TableInfo other) {
    return table.id().equals(other.id());
  }

  /** Is 0 for a table that has no snapshot yet. */
  long snapshot() {
    return table.snapshot();
  }

  /** Notes a filter that every row to change matches, which narrows what can conflict. */
  void narrow(Filter filter) {
    this.filter = filter;
  }

  /** Null for all rows. */
  Filter filter() {
    return filter;
  }

  List<Split> files() {
    return files;
  }

  /** The metadata that a scan of the changed table must offer. */
  Map<String, DataType> metadata() {
    Map<String, DataType> types = new LinkedHashMap<>();
    if (table.definition().primaryKey().isEmpty()) {
      types.put(FILE, DataTypes.INT().notNull());
      types.put(ROW, DataTypes.BIGINT().notNull());
    }
    return types;
  }

  /**
   * Reads, in place of the usual source, a scan that was asked for some {@link #metadata}. It gives
   * all rows of the files that may match.
   *
   * @param filter null for none
   */
  ScanRuntimeProvider locatedRows(List<String> columns, List<String> metadata, Filter filter) {
    throw new UnsupportedOperationException(settings.getClass().getName());
  }
}
