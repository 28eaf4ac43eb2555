package io.lakeio.flink;

import static java.util.stream.Collectors.toMap;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;

/**
 * The options that steer Flink's reads and writes, and mean nothing to the table. A statement gives
 * them as hints, and a table keeps defaults for them in its properties.
 */
final class ConnectorOptions {
  /** The options that say where a read starts. A hint with one replaces all that are stored. */
  static final Set<String> POSITIONS =
      Set.of(
          SourceOptions.MODE.key(),
          SourceOptions.SNAPSHOT_ID.key(),
          SourceOptions.TIMESTAMP_MILLIS.key(),
          SourceOptions.TAG_NAME.key(),
          SourceOptions.INCREMENTAL_BETWEEN.key());

  /**
   * A column gets its merge options as it is added or never, and Flink cannot both ADD and SET in
   * one statement. So they can be set first under this prefix, where they wait for the column.
   */
  static final String ON_ADD = "on-add.";

  private static final String FIELDS = "fields.";
  private static final String PROPERTY_PREFIX = "flink.";
  private static final List<String> NAMESPACES = List.of("scan.", "source.", "lookup.", "sink.");

  /** A name within so many edits of an option is taken for a slip of the pen. */
  private static final int SLIP = 2;

  private static final Map<String, ConfigOption<?>> BY_KEY =
      new TreeMap<>(
          Stream.concat(SourceOptions.ALL.stream(), SinkOptions.ALL.stream())
              .collect(toMap(ConfigOption::key, option -> option)));

  private ConnectorOptions() {}

  static Collection<ConfigOption<?>> all() {
    return BY_KEY.values();
  }

  static Set<String> names() {
    return BY_KEY.keySet();
  }

  /** Whether a name is one of these options, or looks more like one than like a table's. */
  static boolean claims(String key) {
    return key.startsWith(ON_ADD)
        || NAMESPACES.stream().anyMatch(key::startsWith)
        || distance(key, nearest(key)) <= SLIP;
  }

  static void checkName(String key) {
    if (!BY_KEY.containsKey(key) && !key.startsWith(ON_ADD + FIELDS)) {
      throw unknown(key);
    }
  }

  /** Refuses an unknown name, and a value of the wrong type. */
  static void check(String key, String value) {
    checkName(key);
    if (BY_KEY.containsKey(key)) {
      checkHint(key, value);
    }
  }

  static void checkHint(String key, String value) {
    if (!BY_KEY.containsKey(key)) {
      throw unknown(key);
    }
    try {
      Configuration.fromMap(Map.of(key, value)).get(BY_KEY.get(key));
    } catch (IllegalArgumentException e) {
      String reason = (e.getCause() == null ? e : e.getCause()).getMessage();
      throw new ValidationException(
          String.format("the option '%s' cannot be '%s': %s", key, value, reason), e);
    }
  }

  private static ValidationException unknown(String key) {
    String remedy = claims(key) ? "" : ". If it is an option of the table, use ALTER TABLE SET";
    return new ValidationException(
        String.format(
            "lakeio has no option '%s' for reads and writes; the nearest is '%s'%s",
            key, nearest(key), remedy));
  }

  static String property(String key) {
    return PROPERTY_PREFIX + key;
  }

  /** The options in a table's properties. Those of a later release are passed over. */
  static Map<String, String> stored(Map<String, String> properties) {
    Map<String, String> options = under(PROPERTY_PREFIX, properties);
    options.keySet().removeIf(key -> !BY_KEY.containsKey(key) && !key.startsWith(ON_ADD));
    return options;
  }

  /** The table options that were set for the day when this column is added. */
  static Map<String, String> waitingFor(String column, Map<String, String> properties) {
    Map<String, String> options = under(property(ON_ADD), properties);
    options.keySet().removeIf(key -> !key.matches(Pattern.quote(FIELDS + column) + "\\.[^.]+"));
    return options;
  }

  private static Map<String, String> under(String prefix, Map<String, String> properties) {
    Map<String, String> found = new TreeMap<>();
    properties.forEach(
        (key, value) -> {
          if (key.startsWith(prefix)) {
            found.put(key.substring(prefix.length()), value);
          }
        });
    return found;
  }

  private static String nearest(String key) {
    return BY_KEY.keySet().stream()
        .min(Comparator.comparingInt(known -> distance(key, known)))
        .orElseThrow();
  }

  /** The fewest characters to insert, delete or replace. */
  private static int distance(String from, String to) {
    int[] costs = new int[to.length() + 1];
    for (int j = 0; j < costs.length; j++) {
      costs[j] = j;
    }
    for (int i = 0; i < from.length(); i++) {
      int diagonal = costs[0]++;
      for (int j = 1; j < costs.length; j++) {
        int replace = diagonal + (from.charAt(i) == to.charAt(j - 1) ? 0 : 1);
        diagonal = costs[j];
        costs[j] = Math.min(replace, 1 + Math.min(costs[j], costs[j - 1]));
      }
    }
    return costs[to.length()];
  }
}
