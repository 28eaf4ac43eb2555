package io.lakeio.spark;

import io.lakeio.LakeException;
import io.lakeio.Version;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Where a stream that has no checkpoint begins. */
final class StreamStart {
  private final LakeTable table;
  private final ReadOptions options;
  private final Optional<String> position;
  private final String mode;
  private final boolean resumes;

  /** Checks the options, without looking at the table. */
  StreamStart(LakeTable table, ReadOptions options) {
    this.table = table;
    this.options = options;
    position =
        options.oneOf(ReadOptions.SNAPSHOT_ID, ReadOptions.TAG_NAME, ReadOptions.TIMESTAMP_MILLIS);
    List<String> fitting =
        switch (position.orElse("")) {
          case ReadOptions.SNAPSHOT_ID -> List.of("from-snapshot", "from-snapshot-full");
          case ReadOptions.TAG_NAME -> List.of("from-snapshot-full", "from-snapshot");
          case ReadOptions.TIMESTAMP_MILLIS -> List.of("from-timestamp");
          default -> List.of("latest-full", "latest");
        };
    String given = options.text(ReadOptions.MODE).orElse("default");
    mode = given.equals("default") ? fitting.get(0) : given;
    if (!fitting.contains(mode)) {
      throw new LakeException.InvalidInput(
          "scan.mode must be "
              + String.join(" or ", fitting)
              + position
                  .map(option -> " with " + option)
                  .orElse(" without scan.snapshot-id, scan.tag-name or scan.timestamp-millis")
              + ", not '"
              + mode
              + "'");
    }
    resumes = options.choice(ReadOptions.IGNORE_PROGRESS, "false", "true").equals("false");
  }

  /** The offset from which changes are read. A consumer's stored position comes first. */
  StreamOffset resolve(long latest) {
    OptionalLong stored =
        options
            .text(ReadOptions.CONSUMER_ID)
            .filter(name -> resumes)
            .map(name -> table.with(open -> open.history().consumer(name)))
            .orElse(OptionalLong.empty());
    long origin = stored.orElseGet(() -> origin(latest));
    boolean full = stored.isEmpty() && mode.endsWith("-full");
    return new StreamOffset(table.info().id(), origin, full, origin);
  }

  private long origin(long latest) {
    return switch (mode) {
      case "from-snapshot-full" -> chosen();
      case "from-snapshot" -> before(latest);
      case "from-timestamp" -> beforeTime();
      default -> latest;
    };
  }

  private long chosen() {
    return Span.describe(table, options.version(position.orElseThrow())).snapshot();
  }

  /** The first snapshot to read may be the next that will be committed. */
  private long before(long latest) {
    long first = options.positive(ReadOptions.SNAPSHOT_ID).orElseGet(this::chosen);
    if (first > latest + 1) {
      throw new LakeException.NotFound(
          table.name() + " has no snapshot " + first + "; its latest is " + latest);
    }
    return Span.describe(table, Version.snapshot(Math.max(first - 1, 0))).snapshot();
  }

  private long beforeTime() {
    Instant time = Instant.ofEpochMilli(options.number(ReadOptions.TIMESTAMP_MILLIS).orElseThrow());
    try {
      return Span.describe(table, Version.asOf(time.minusNanos(1000))).snapshot();
    } catch (LakeException.NotFound beforeTheFirstCommit) {
      return 0;
    }
  }
}
