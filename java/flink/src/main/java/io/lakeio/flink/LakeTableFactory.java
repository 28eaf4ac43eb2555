package io.lakeio.flink;

import io.lakeio.Field;
import io.lakeio.TableInfo;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;

/** Makes the sources and sinks of one catalog's tables. */
final class LakeTableFactory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
  private static final ConfigOption<Long> SNAPSHOT_ID =
      ConfigOptions.key("scan.snapshot-id").longType().noDefaultValue();

  private final LakeSettings settings;
  private final Function<ObjectPath, TableInfo> tables;

  LakeTableFactory(LakeSettings settings, Function<ObjectPath, TableInfo> tables) {
    this.settings = settings;
    this.tables = tables;
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    TableInfo table = tables.apply(context.getObjectIdentifier().toObjectPath());
    Long snapshot = hint(context, table, SNAPSHOT_ID);
    List<Field> columns = table.definition().columns();
    return new LakeTableSource(new LakeSource(settings, table.name(), columns, snapshot, null));
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    TableInfo table = tables.apply(context.getObjectIdentifier().toObjectPath());
    return new LakeTableSink(settings, table, hint(context, table, FactoryUtil.SINK_PARALLELISM));
  }

  /** Returns the value of the one allowed hint, or null. Flink mixes hints into the options. */
  private static <T> T hint(Context context, TableInfo table, ConfigOption<T> allowed) {
    Map<String, String> hints = new TreeMap<>(context.getCatalogTable().getOptions());
    hints.entrySet().removeAll(table.definition().options().entrySet());
    for (String key : hints.keySet()) {
      if (!key.equals(allowed.key())) {
        throw new ValidationException(
            String.format(
                "lakeio does not support the hint '%s' here, only '%s'", key, allowed.key()));
      }
    }
    return Configuration.fromMap(hints).get(allowed);
  }

  @Override
  public String factoryIdentifier() {
    return LakeCatalogFactory.IDENTIFIER;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of(SNAPSHOT_ID, FactoryUtil.SINK_PARALLELISM);
  }
}
