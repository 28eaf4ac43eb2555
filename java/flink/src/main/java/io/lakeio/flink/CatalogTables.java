package io.lakeio.flink;

import static io.lakeio.flink.TablesOnlyCatalog.unsupported;
import static java.util.stream.Collectors.toList;

import io.lakeio.Field;
import io.lakeio.TableDefinition;
import java.util.List;
import java.util.Objects;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.types.logical.LogicalType;

/** Converts table definitions between Flink and the lake. */
final class CatalogTables {
  private CatalogTables() {}

  static TableDefinition toLake(CatalogBaseTable base) {
    if (!(base instanceof ResolvedCatalogTable)) {
      throw unsupported("CREATE " + base.getTableKind().name().replace('_', ' '));
    }
    ResolvedCatalogTable table = (ResolvedCatalogTable) base;
    ResolvedSchema schema = table.getResolvedSchema();
    if (!schema.getWatermarkSpecs().isEmpty()) {
      throw unsupported("WATERMARK");
    }
    if (table.getDistribution().isPresent()) {
      throw unsupported("DISTRIBUTED; a keyed table takes the option 'bucket'");
    }
    List<Field> columns =
        schema.getColumns().stream().map(CatalogTables::toField).collect(toList());
    return TableDefinition.of(columns)
        .withPrimaryKey(schema.getPrimaryKey().map(UniqueConstraint::getColumns).orElse(List.of()))
        .withPartitionBy(table.getPartitionKeys())
        .withOptions(table.getOptions())
        .withComment(Objects.requireNonNullElse(table.getComment(), ""));
  }

  private static Field toField(Column column) {
    if (!column.isPhysical()) {
      String kind = column instanceof Column.ComputedColumn ? "computed" : "METADATA";
      throw unsupported(kind + " columns, such as " + column.getName());
    }
    LogicalType type = column.getDataType().getLogicalType();
    return FlinkTypes.toField(column.getName(), type, column.getComment());
  }

  static CatalogTable toFlink(TableDefinition table) {
    Schema.Builder schema = Schema.newBuilder();
    for (Field field : table.columns()) {
      schema.column(field.name(), DataTypes.of(FlinkTypes.toLogicalType(field)));
      FlinkTypes.comment(field).ifPresent(schema::withComment);
    }
    if (!table.primaryKey().isEmpty()) {
      schema.primaryKey(table.primaryKey());
    }
    // Flink has no notation for a transform, such as day(ts), and need not know of it.
    List<String> names = table.columns().stream().map(Field::name).collect(toList());
    return CatalogTable.newBuilder()
        .partitionKeys(table.partitionBy().stream().filter(names::contains).collect(toList()))
        .schema(schema.build())
        .comment(table.comment().isEmpty() ? null : table.comment())
        .options(table.options())
        .build();
  }
}
