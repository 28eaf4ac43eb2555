package io.lakeio.flink;

import static java.util.stream.Collectors.toMap;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ValidationException;

/**
 * The options that steer Flink's reads and writes, and mean nothing to the table. A statement gives
 * them as hints, and a table keeps defaults for them in its properties.
 */
final class ConnectorOptions {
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

  /** Whether a name is one of these options, or looks more like one than like a table's. */
  static boolean claims(String key) {
    return NAMESPACES.stream().anyMatch(key::startsWith) || distance(key, nearest(key)) <= SLIP;
  }

  /** Refuses an unknown name, and a value of the wrong type. */
  static void check(String key, String value) {
    ConfigOption<?> option = BY_KEY.get(key);
    if (option == null) {
      String remedy = claims(key) ? "" : " If it is an option of the table, use ALTER TABLE SET.";
      throw new ValidationException(
          String.format(
              "lakeio has no option '%s' for reads and writes; the nearest is '%s'.%s",
              key, nearest(key), remedy));
    }
    try {
      Configuration.fromMap(Map.of(key, value)).get(option);
    } catch (IllegalArgumentException e) {
      String reason = (e.getCause() == null ? e : e.getCause()).getMessage();
      throw new ValidationException(
          String.format("the option '%s' cannot be '%s': %s", key, value, reason), e);
    }
  }

  static String property(String key) {
    return PROPERTY_PREFIX + key;
  }

  /** The defaults in a table's properties. Those of a later release are passed over. */
  static Map<String, String> stored(Map<String, String> properties) {
    return BY_KEY.keySet().stream()
        .filter(key -> properties.containsKey(property(key)))
        .collect(toMap(key -> key, key -> properties.get(property(key))));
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
