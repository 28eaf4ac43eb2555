package io.lakeio.spark;

import io.lakeio.LakeException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.connector.read.streaming.Offset;

/**
 * How far a stream has read. Checkpoints keep its JSON, so every later release must read this form.
 *
 * <p>Spark does not store where a stream began, and asks again when it repeats the first batch. So
 * each offset says it: with all rows of the snapshot {@code origin} if {@code full}, and otherwise
 * just after it.
 */
final class StreamOffset extends Offset {
  /** Before the first batch, whose end says where that is. */
  static final StreamOffset START = new StreamOffset("", 0, false, -1);

  private static final String FORM =
      "{\"version\":1,\"table\":\"%s\",\"origin\":%s,\"full\":%s,\"snapshot\":%s}";

  private static final Pattern PARSER =
      Pattern.compile(
          String.format(
              Locale.ROOT,
              "\\Q" + FORM.replace("%s", "\\E(%s)\\Q"),
              "[\\w-]*",
              "\\d{1,18}",
              "true|false",
              "-?\\d{1,18}"));

  final String table;
  final long origin;
  final boolean full;

  /** The last snapshot that has been read. */
  final long snapshot;

  StreamOffset(String table, long origin, boolean full, long snapshot) {
    this.table = table;
    this.origin = origin;
    this.full = full;
    this.snapshot = snapshot;
  }

  static StreamOffset parse(String json) {
    Matcher parts = PARSER.matcher(json);
    if (!parts.matches()) {
      throw new LakeException.InvalidInput(
          "the checkpoint has the offset "
              + json
              + ", which is from another source or a later release of lakeio");
    }
    return new StreamOffset(
        parts.group(1),
        Long.parseLong(parts.group(2)),
        Boolean.parseBoolean(parts.group(3)),
        Long.parseLong(parts.group(4)));
  }

  boolean isStart() {
    return snapshot < 0;
  }

  StreamOffset at(long other) {
    return new StreamOffset(table, origin, full, other);
  }

  @Override
  public String json() {
    return String.format(Locale.ROOT, FORM, table, origin, full, snapshot);
  }
}
