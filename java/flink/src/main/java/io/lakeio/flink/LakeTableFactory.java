package io.lakeio.flink;

import io.lakeio.TableInfo;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;

/** Makes the sources and sinks of one catalog's tables. */
final class LakeTableFactory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
  private final LakeSettings settings;
  private final Function<ObjectPath, TableInfo> tables;

  LakeTableFactory(LakeSettings settings, Function<ObjectPath, TableInfo> tables) {
    this.settings = settings;
    this.tables = tables;
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    TableInfo table = tables.apply(context.getObjectIdentifier().toObjectPath());
    return new LakeTableSource(settings, table, options(context, table));
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    TableInfo table = tables.apply(context.getObjectIdentifier().toObjectPath());
    return new LakeTableSink(settings, table, options(context, table));
  }

  /** Flink mixes a statement's hints into the table's options. */
  private static Configuration options(Context context, TableInfo table) {
    Map<String, String> given = new HashMap<>(context.getCatalogTable().getOptions());
    given.entrySet().removeAll(table.definition().options().entrySet());
    given.forEach(ConnectorOptions::check);
    return Configuration.fromMap(given)
        .set(
            ExecutionOptions.RUNTIME_MODE,
            context.getConfiguration().get(ExecutionOptions.RUNTIME_MODE));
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
    return Set.copyOf(ConnectorOptions.all());
  }
}
