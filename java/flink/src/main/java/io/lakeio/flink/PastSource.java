package io.lakeio.flink;

import io.lakeio.Field;
import io.lakeio.TableInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Schema.UnresolvedColumn;
import org.apache.flink.table.api.Schema.UnresolvedMetadataColumn;
import org.apache.flink.table.api.Schema.UnresolvedPhysicalColumn;
import org.apache.flink.table.catalog.Column.MetadataColumn;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;

/**
 * The source of {@code FOR SYSTEM_TIME AS OF}.
 *
 * <p>The planner takes two scans of a table for one if their columns and what was pushed into them
 * agree, whatever their times. One of them would then give the other's rows. The keys of metadata
 * columns do count, so the last column poses as one, whose key is the snapshot. A projection would
 * take that key away, so none is pushed down.
 */
final class PastSource
    implements ScanTableSource,
        SupportsReadingMetadata,
        SupportsFilterPushDown,
        SupportsLimitPushDown {
  private static final String KEY_PREFIX = "snapshot ";

  private final LakeTableSource rows;
  private final MetadataColumn marked;

  PastSource(LakeTableSource rows, MetadataColumn marked) {
    this.rows = rows;
    this.marked = marked;
  }

  /** The columns of a snapshot. They have no key, since a metadata column cannot be in one. */
  static Schema schemaOf(TableInfo table) {
    List<Field> stored = table.definition().columns();
    String last = stored.get(stored.size() - 1).name();
    Schema plain = DerivedColumns.toSchema(table).build();
    List<UnresolvedColumn> columns = new ArrayList<>();
    for (UnresolvedColumn column : plain.getColumns()) {
      columns.add(
          column.getName().equals(last)
              ? new UnresolvedMetadataColumn(
                  last,
                  ((UnresolvedPhysicalColumn) column).getDataType(),
                  KEY_PREFIX + table.snapshot(),
                  false)
              : column);
    }
    Schema.Builder schema = Schema.newBuilder().fromColumns(columns);
    plain
        .getWatermarkSpecs()
        .forEach(w -> schema.watermark(w.getColumnName(), w.getWatermarkExpression()));
    return schema.build();
  }

  /** Finds the column that {@link #schemaOf} has marked. A statement adds other metadata. */
  static Optional<MetadataColumn> markOf(ResolvedSchema schema) {
    return schema.getColumns().stream()
        .filter(MetadataColumn.class::isInstance)
        .map(MetadataColumn.class::cast)
        .filter(column -> column.getMetadataKey().orElse("").startsWith(KEY_PREFIX))
        .findAny();
  }

  static long snapshotOf(MetadataColumn marked) {
    return Long.parseLong(marked.getMetadataKey().orElseThrow().substring(KEY_PREFIX.length()));
  }

  @Override
  public Map<String, DataType> listReadableMetadata() {
    return Map.of(marked.getMetadataKey().orElseThrow(), marked.getDataType());
  }

  /** Metadata follows the other columns, which is where the last one is anyway. */
  @Override
  public void applyReadableMetadata(List<String> keys, DataType producedType) {}

  @Override
  public boolean supportsMetadataProjection() {
    return false;
  }

  @Override
  public Result applyFilters(List<ResolvedExpression> conditions) {
    return rows.applyFilters(conditions);
  }

  @Override
  public void applyLimit(long limit) {
    rows.applyLimit(limit);
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return rows.getChangelogMode();
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    return rows.getScanRuntimeProvider(context);
  }

  @Override
  public DynamicTableSource copy() {
    return new PastSource((LakeTableSource) rows.copy(), marked);
  }

  @Override
  public String asSummaryString() {
    return rows.asSummaryString();
  }
}
