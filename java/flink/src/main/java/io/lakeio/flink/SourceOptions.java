package io.lakeio.flink;

import static org.apache.flink.configuration.ConfigOptions.key;

import java.time.Duration;
import java.util.Locale;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.factories.FactoryUtil;

/** The options of reads and lookup joins. docs/flink-source.md explains them. */
final class SourceOptions {
  /** Where a read starts. */
  enum Mode {
    DEFAULT,
    LATEST_FULL,
    LATEST,
    COMPACTED_FULL,
    FROM_SNAPSHOT,
    FROM_SNAPSHOT_FULL,
    FROM_TIMESTAMP,
    INCREMENTAL;

    @Override
    public String toString() {
      return spelling(this);
    }
  }

  /** What a stream does with the rows that a commit removes. */
  enum Removals {
    FAIL,
    IGNORE,
    RETRACT;

    @Override
    public String toString() {
      return spelling(this);
    }
  }

  static final ConfigOption<Mode> MODE =
      key("scan.mode").enumType(Mode.class).defaultValue(Mode.DEFAULT);

  static final ConfigOption<Long> SNAPSHOT_ID = key("scan.snapshot-id").longType().noDefaultValue();

  static final ConfigOption<Long> TIMESTAMP_MILLIS =
      key("scan.timestamp-millis").longType().noDefaultValue();

  static final ConfigOption<String> TAG_NAME = key("scan.tag-name").stringType().noDefaultValue();

  static final ConfigOption<String> INCREMENTAL_BETWEEN =
      key("incremental-between").stringType().noDefaultValue();

  static final ConfigOption<Boolean> BOUNDED =
      key("scan.bounded").booleanType().defaultValue(false);

  static final ConfigOption<Long> END_SNAPSHOT_ID =
      key("scan.end-snapshot-id").longType().noDefaultValue();

  static final ConfigOption<Removals> REMOVED_ROWS =
      key("scan.removed-rows").enumType(Removals.class).defaultValue(Removals.FAIL);

  static final ConfigOption<String> CONSUMER_ID = key("consumer-id").stringType().noDefaultValue();

  static final ConfigOption<Boolean> IGNORE_PROGRESS =
      key("consumer.ignore-progress").booleanType().defaultValue(false);

  static final ConfigOption<Duration> DISCOVERY_INTERVAL =
      key("continuous.discovery-interval").durationType().defaultValue(Duration.ofSeconds(1));

  static final ConfigOption<Integer> PARALLELISM =
      key("scan.parallelism").intType().noDefaultValue();

  static final ConfigOption<MemorySize> SPLIT_SIZE =
      key("source.split.target-size").memoryType().defaultValue(MemorySize.ofMebiBytes(128));

  static final ConfigOption<Long> CACHE_ROWS =
      key("lookup.cache-rows").longType().defaultValue(100_000L);

  static final ConfigOption<MemorySize> CACHE_SIZE =
      key("lookup.cache-max-memory-size").memoryType().defaultValue(MemorySize.ofMebiBytes(32));

  static final ConfigOption<Boolean> ASYNC = key("lookup.async").booleanType().defaultValue(true);

  static final Set<ConfigOption<?>> ALL =
      Set.of(
          MODE,
          SNAPSHOT_ID,
          TIMESTAMP_MILLIS,
          TAG_NAME,
          INCREMENTAL_BETWEEN,
          BOUNDED,
          END_SNAPSHOT_ID,
          REMOVED_ROWS,
          CONSUMER_ID,
          IGNORE_PROGRESS,
          DISCOVERY_INTERVAL,
          PARALLELISM,
          SPLIT_SIZE,
          CACHE_ROWS,
          CACHE_SIZE,
          ASYNC,
          // The planner applies this one.
          FactoryUtil.SOURCE_IDLE_TIMEOUT);

  private SourceOptions() {}

  /** Checks the values that mean the same to every kind of read. */
  static void check(ReadableConfig options) {
    requireAtLeast(1, PARALLELISM, options.get(PARALLELISM));
    requireAtLeast(1, DISCOVERY_INTERVAL, options.get(DISCOVERY_INTERVAL).toMillis());
    requireAtLeast(1, SPLIT_SIZE, options.get(SPLIT_SIZE).getBytes());
    requireAtLeast(0, CACHE_ROWS, options.get(CACHE_ROWS));
    if (options.getOptional(CONSUMER_ID).filter(String::isBlank).isPresent()) {
      throw new ValidationException("'consumer-id' is empty; give a name, or remove it");
    }
  }

  /** An option that is not set has the value null, which passes. */
  static void requireAtLeast(long least, ConfigOption<?> option, Number value) {
    if (value != null && value.longValue() < least) {
      throw new ValidationException(
          String.format("'%s' must be at least %d, not %s", option.key(), least, value));
    }
  }

  private static String spelling(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
