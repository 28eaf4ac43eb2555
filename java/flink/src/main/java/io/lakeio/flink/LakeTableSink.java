package io.lakeio.flink;

import io.lakeio.TableInfo;
import java.util.Map;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.types.RowKind;

/** Tells the planner which changes a table takes. */
final class LakeTableSink implements DynamicTableSink, SupportsPartitioning {
  private final LakeSettings settings;
  private final TableInfo table;

  /** Null for the parallelism of the input. */
  private final Integer parallelism;

  LakeTableSink(LakeSettings settings, TableInfo table, ReadableConfig options) {
    this(settings, table, options.get(SinkOptions.PARALLELISM));
  }

  LakeTableSink(LakeSettings settings, TableInfo table, Integer parallelism) {
    this.settings = settings;
    this.table = table;
    this.parallelism = parallelism;
  }

  @Override
  public ChangelogMode getChangelogMode(ChangelogMode requested) {
    if (table.definition().primaryKey().isEmpty()) {
      return ChangelogMode.insertOnly();
    }
    if (table.usesUpdateBefore()) {
      return ChangelogMode.all();
    }
    // ChangelogMode.upsert() would allow deletes with NULL in columns that are NOT NULL.
    return ChangelogMode.newBuilder()
        .addContainedKind(RowKind.INSERT)
        .addContainedKind(RowKind.UPDATE_AFTER)
        .addContainedKind(RowKind.DELETE)
        .build();
  }

  /** The planner also puts these values into the rows, which is where the core looks. */
  @Override
  public void applyStaticPartition(Map<String, String> partition) {}

  @Override
  public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
    return SinkV2Provider.of(new LakeSink(settings, table), parallelism);
  }

  @Override
  public DynamicTableSink copy() {
    return new LakeTableSink(settings, table, parallelism);
  }

  @Override
  public String asSummaryString() {
    return "lakeio " + table.name();
  }
}
