package io.lakeio.flink;

import static io.lakeio.flink.SourceOptions.END_SNAPSHOT_ID;
import static io.lakeio.flink.SourceOptions.INCREMENTAL_BETWEEN;
import static io.lakeio.flink.SourceOptions.SNAPSHOT_ID;
import static io.lakeio.flink.SourceOptions.TAG_NAME;
import static io.lakeio.flink.SourceOptions.TIMESTAMP_MILLIS;
import static java.util.stream.Collectors.toList;

import io.lakeio.Batch;
import io.lakeio.BatchStream;
import io.lakeio.LakeException;
import io.lakeio.Table;
import io.lakeio.Version;
import io.lakeio.flink.SourceOptions.Mode;
import java.io.Serializable;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;

/**
 * The snapshots that a read's options choose. Making one checks that the options agree, and does no
 * IO: a restored job keeps its options long after the snapshot that they name has expired.
 */
final class ReadRange implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The end of a stream that has none. */
  static final long ENDLESS = Long.MAX_VALUE;

  private final boolean follows;
  private final Mode mode;

  /** The snapshot, the tag or the time of the mode, or the start of an increment. May be null. */
  private final Version from;

  /** The end of an increment; otherwise null. */
  private final Version through;

  private final long end;

  /** For a stream without a first snapshot, the last commit to leave out; null if not yet known. */
  private final Long after;

  /**
   * Parses the options.
   *
   * @param latest the latest snapshot as the job is planned. The mode {@code latest} starts from
   *     it, so that a failure before the first checkpoint passes over no commit.
   */
  ReadRange(ReadableConfig options, boolean follows, long latest) {
    this.follows = follows;
    mode = modeOf(options);
    Long id = options.get(SNAPSHOT_ID);
    Long end = options.get(END_SNAPSHOT_ID);
    SourceOptions.requireAtLeast(0, SNAPSHOT_ID, id);
    SourceOptions.requireAtLeast(id == null ? 0 : id, END_SNAPSHOT_ID, end);
    if (end != null && (!follows || mode == Mode.INCREMENTAL)) {
      throw new ValidationException(
          "'scan.end-snapshot-id' ends a stream, but this read has an end already; remove it");
    }
    if (mode == Mode.INCREMENTAL) {
      if (follows && options.getOptional(SourceOptions.CONSUMER_ID).isPresent()) {
        throw new ValidationException(
            "'incremental-between' and 'consumer-id' both choose where to start; keep one");
      }
      List<Version> ends = parseBetween(options.get(INCREMENTAL_BETWEEN));
      from = ends.get(0);
      through = ends.get(1);
    } else {
      from = versionOf(options, follows);
      through = null;
    }
    this.end = end == null ? ENDLESS : end;
    if (mode == Mode.LATEST) {
      after = latest;
    } else {
      after = mode == Mode.FROM_SNAPSHOT && id != null ? Math.max(0, id - 1) : null;
    }
  }

  private static Mode modeOf(ReadableConfig options) {
    List<ConfigOption<?>> given =
        Stream.<ConfigOption<?>>of(SNAPSHOT_ID, TAG_NAME, TIMESTAMP_MILLIS, INCREMENTAL_BETWEEN)
            .filter(option -> options.getOptional(option).isPresent())
            .collect(toList());
    if (given.size() > 1) {
      throw new ValidationException(
          String.format(
              "'%s' and '%s' both choose what to read; keep one",
              given.get(0).key(), given.get(1).key()));
    }
    Mode mode = options.get(SourceOptions.MODE);
    if (given.isEmpty()) {
      if (!choosersOf(mode).isEmpty()) {
        throw new ValidationException(
            String.format("'scan.mode' = '%s' needs '%s'", mode, choosersOf(mode).get(0).key()));
      }
      return mode == Mode.DEFAULT ? Mode.LATEST_FULL : mode;
    }
    ConfigOption<?> chooser = given.get(0);
    if (mode == Mode.DEFAULT) {
      return Stream.of(Mode.values())
          .filter(candidate -> choosersOf(candidate).contains(chooser))
          .findFirst()
          .orElseThrow();
    }
    if (!choosersOf(mode).contains(chooser)) {
      throw new ValidationException(
          String.format(
              "'%s' contradicts 'scan.mode' = '%s'; remove one of them", chooser.key(), mode));
    }
    return mode;
  }

  /** The options of which a mode needs one. */
  private static List<ConfigOption<?>> choosersOf(Mode mode) {
    switch (mode) {
      case FROM_SNAPSHOT:
      case FROM_SNAPSHOT_FULL:
        return List.of(SNAPSHOT_ID, TAG_NAME);
      case FROM_TIMESTAMP:
        return List.of(TIMESTAMP_MILLIS);
      case INCREMENTAL:
        return List.of(INCREMENTAL_BETWEEN);
      default:
        return List.of();
    }
  }

  /** Commits are timed in microseconds, and one in the given millisecond is read either way. */
  private static Version versionOf(ReadableConfig options, boolean follows) {
    Long millis = options.get(TIMESTAMP_MILLIS);
    if (millis != null) {
      return Version.asOf(Instant.ofEpochMilli(millis).plusNanos(follows ? -1000 : 999_000));
    }
    return options
        .getOptional(SNAPSHOT_ID)
        .map(Version::snapshot)
        .or(() -> options.getOptional(TAG_NAME).map(Version::tag))
        .orElse(null);
  }

  private static List<Version> parseBetween(String text) {
    List<String> ends = Stream.of(text.split(",", -1)).map(String::strip).collect(toList());
    if (ends.size() != 2 || ends.contains("")) {
      throw new ValidationException(
          "'incremental-between' takes two snapshots or tags, such as '3,7', not '" + text + "'");
    }
    if (ends.stream().allMatch(ReadRange::isId)
        && Long.parseLong(ends.get(0)) > Long.parseLong(ends.get(1))) {
      throw new ValidationException(
          "'incremental-between' = '" + text + "' ends before it starts; swap the two");
    }
    return ends.stream()
        .map(end -> isId(end) ? Version.snapshot(Long.parseLong(end)) : Version.tag(end))
        .collect(toList());
  }

  private static boolean isId(String text) {
    return text.matches("[0-9]{1,18}");
  }

  /** Whether this is a stream of commits, and not one read of a snapshot or a difference. */
  boolean follows() {
    return follows;
  }

  boolean isBounded() {
    return !follows || isIncremental() || end != ENDLESS;
  }

  boolean isIncremental() {
    return mode == Mode.INCREMENTAL;
  }

  /** Whether the options choose a snapshot other than the latest. */
  boolean looksBack() {
    return from != null || mode == Mode.COMPACTED_FULL;
  }

  /** Whether a stream reads the rows of its {@link #start} before it follows. */
  boolean startsFull() {
    // The commits before a tag's have usually expired, and its changes would need them.
    boolean tagged = mode == Mode.FROM_SNAPSHOT && after == null;
    return tagged
        || mode == Mode.LATEST_FULL
        || mode == Mode.COMPACTED_FULL
        || mode == Mode.FROM_SNAPSHOT_FULL;
  }

  /**
   * Finds the snapshot that a bounded read reads, or after which a stream or an increment takes the
   * commits. It fails if that snapshot is not kept.
   */
  long start(Table table) {
    if (follows && after != null) {
      return table.describe(Version.snapshot(after)).snapshot();
    }
    if (mode == Mode.COMPACTED_FULL) {
      return lastCompaction(table);
    }
    if (from == null) {
      return table.describe().snapshot();
    }
    try {
      return table.describe(from).snapshot();
    } catch (LakeException.NotFound e) {
      if (follows && mode == Mode.FROM_TIMESTAMP) {
        // The time is before the first commit. One that has expired gives another error.
        return 0;
      }
      throw e;
    }
  }

  /** Finds the last commit of a stream or an increment. A stream's may lie in the future. */
  long end(Table table) {
    return isIncremental() ? table.describe(through).snapshot() : end;
  }

  private static long lastCompaction(Table table) {
    long found = 0;
    try (BatchStream snapshots = table.snapshots()) {
      for (Batch next = snapshots.next(); next != null; next = snapshots.next()) {
        try (Batch batch = next) {
          for (int row = 0; row < batch.size(); row++) {
            if (batch.column(2).getString(row).equals("compact")) {
              found = Math.max(found, batch.column(0).getLong(row));
            }
          }
        }
      }
    }
    return found > 0 ? found : table.describe().snapshot();
  }
}
