package io.lakeio.flink;

import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.factories.FactoryUtil;

/** The options of a write. docs/flink-sink.md describes them. */
final class SinkOptions {
  /** How the rows of a table without buckets reach the writers. */
  enum PartitionStrategy {
    NONE,
    HASH
  }

  static final ConfigOption<Integer> PARALLELISM = FactoryUtil.SINK_PARALLELISM;

  static final ConfigOption<Boolean> DYNAMIC_PARTITION_OVERWRITE =
      ConfigOptions.key("dynamic-partition-overwrite").booleanType().defaultValue(true);

  static final ConfigOption<PartitionStrategy> PARTITION_STRATEGY =
      ConfigOptions.key("partition.sink-strategy")
          .enumType(PartitionStrategy.class)
          .defaultValue(PartitionStrategy.NONE);

  static final Set<ConfigOption<?>> ALL =
      Set.of(PARALLELISM, DYNAMIC_PARTITION_OVERWRITE, PARTITION_STRATEGY);

  private SinkOptions() {}
}
