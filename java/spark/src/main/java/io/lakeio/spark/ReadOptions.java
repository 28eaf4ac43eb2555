package io.lakeio.spark;

import io.lakeio.LakeException;
import io.lakeio.Version;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The options of a query or a stream. Those that only tune it can also be set in the session. */
final class ReadOptions {
  static final String VERSION_AS_OF = "versionAsOf";
  static final String TIMESTAMP_AS_OF = "timestampAsOf";
  static final String SNAPSHOT_ID = "scan.snapshot-id";
  static final String TAG_NAME = "scan.tag-name";
  static final String TIMESTAMP_MILLIS = "scan.timestamp-millis";
  static final String INCREMENTAL_BETWEEN = "incremental-between";
  static final String MODE = "scan.mode";
  static final String CONSUMER_ID = "consumer-id";
  static final String REMOVED_ROWS = "scan.removed-rows";
  static final String IGNORE_PROGRESS = "consumer.ignore-progress";
  static final String MAX_SNAPSHOTS = "max-snapshots-per-trigger";
  static final String MAX_BYTES = "max-bytes-per-trigger";

  private static final String SPLIT_SIZE = "split-size";
  private static final String REPORT_BUCKETS = "report-buckets";
  static final String TRUNCATE_NANOS = "truncate-nanos";
  private static final String SESSION_PREFIX = "spark.sql.lakeio.";

  private static final List<String> FOR_BOTH =
      List.of(SNAPSHOT_ID, TAG_NAME, TIMESTAMP_MILLIS, SPLIT_SIZE, TRUNCATE_NANOS, "path", "paths");
  private static final List<String> FOR_QUERIES =
      List.of(VERSION_AS_OF, TIMESTAMP_AS_OF, INCREMENTAL_BETWEEN, REPORT_BUCKETS);
  private static final List<String> FOR_STREAMS =
      List.of(MODE, CONSUMER_ID, IGNORE_PROGRESS, REMOVED_ROWS, MAX_SNAPSHOTS, MAX_BYTES);

  private final CaseInsensitiveStringMap options;

  /** A stream plans on threads that do not have the session. */
  private final SQLConf session = SQLConf.get();

  ReadOptions(CaseInsensitiveStringMap options) {
    this.options = options;
  }

  /** An option that was passed over could mean other rows than the user asked for. */
  void refuseUnknown(boolean streaming) {
    List<String> known = new ArrayList<>(streaming ? FOR_STREAMS : FOR_QUERIES);
    known.addAll(FOR_BOTH);
    for (String name : options.keySet()) {
      // Spark adds options of its own, whose names begin with underscores.
      if (!name.startsWith("_") && known.stream().noneMatch(name::equalsIgnoreCase)) {
        known.removeIf(option -> option.startsWith("path"));
        throw new LakeException.InvalidInput(
            (streaming ? "a stream" : "a batch read")
                + " has no option "
                + name
                + "; it takes "
                + String.join(", ", known));
      }
    }
  }

  Optional<String> text(String name) {
    return Optional.ofNullable(options.get(name));
  }

  Optional<Long> number(String name) {
    return text(name).map(value -> parse(name, value, Long::parseLong, "a whole number"));
  }

  Optional<Long> positive(String name) {
    return number(name).map(value -> requirePositive(name, value));
  }

  Optional<Long> bytes(String name) {
    return text(name).map(value -> bytes(name, value));
  }

  /** The first choice is the default. */
  String choice(String name, String... choices) {
    return choose(name, text(name), choices);
  }

  /** The only one of these options that is set. */
  Optional<String> oneOf(String... names) {
    List<String> given = Stream.of(names).filter(options::containsKey).toList();
    if (given.size() > 1) {
      throw new LakeException.InvalidInput("set only one of " + String.join(" and ", given));
    }
    return given.stream().findFirst();
  }

  /** The snapshot that this option chooses. */
  Version version(String name) {
    return switch (name) {
      case SNAPSHOT_ID -> Version.snapshot(number(name).orElseThrow());
      case TAG_NAME -> Version.tag(options.get(name));
      case TIMESTAMP_MILLIS -> Version.asOf(Instant.ofEpochMilli(number(name).orElseThrow()));
      case VERSION_AS_OF -> idOrTag(options.get(name));
      default ->
          throw new LakeException.InvalidInput(
              "this Spark does not apply " + name + " here; use TIMESTAMP AS OF in SQL");
    };
  }

  static Version idOrTag(String text) {
    return text.matches("-?\\d{1,18}") ? Version.snapshot(Long.parseLong(text)) : Version.tag(text);
  }

  /** The stored bytes that one task should read, if the user has chosen. */
  Optional<Long> splitSize() {
    return tuning(SPLIT_SIZE).map(value -> bytes(SPLIT_SIZE, value));
  }

  String reportBuckets() {
    return choose(REPORT_BUCKETS, tuning(REPORT_BUCKETS), "for-joins", "always", "never");
  }

  boolean truncateNanos() {
    return choose(TRUNCATE_NANOS, tuning(TRUNCATE_NANOS), "false", "true").equals("true");
  }

  SQLConf session() {
    return session;
  }

  private Optional<String> tuning(String name) {
    return text(name)
        .or(() -> Optional.ofNullable(session.getConfString(SESSION_PREFIX + name, null)));
  }

  private static String choose(String name, Optional<String> given, String... choices) {
    String value = given.orElse(choices[0]).toLowerCase(Locale.ROOT);
    if (!List.of(choices).contains(value)) {
      throw invalid(name, value, "one of " + String.join(", ", choices));
    }
    return value;
  }

  private static long bytes(String name, String value) {
    // Spark's parser knows 64m and 64mb, and the lake's options are written as 64 MiB.
    String compact = value.replace(" ", "").replaceFirst("(?i)ib$", "b");
    return requirePositive(
        name, parse(name, compact, JavaUtils::byteStringAsBytes, "a size such as 64 MiB"));
  }

  private static long requirePositive(String name, long value) {
    if (value <= 0) {
      throw invalid(name, Long.toString(value), "positive");
    }
    return value;
  }

  private static long parse(String name, String value, Function<String, Long> parser, String what) {
    try {
      return parser.apply(value.strip());
    } catch (IllegalArgumentException e) {
      throw invalid(name, value, what);
    }
  }

  private static LakeException invalid(String name, String value, String what) {
    return new LakeException.InvalidInput(name + " must be " + what + ", not '" + value + "'");
  }
}
