package io.lakeio.spark;

import io.lakeio.LakeException;
import io.lakeio.Scan;
import io.lakeio.TableInfo;
import io.lakeio.Version;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;

/** The part of a table's history that a read covers. */
record Span(Kind kind, long after, long through) {
  enum Kind {
    /** The rows of the snapshot {@code through}. */
    ROWS,
    /** The changes of each commit. */
    CHANGES,
    /** The difference of the two snapshots. */
    DIFFERENCE
  }

  static Span rowsOf(long snapshot) {
    return new Span(Kind.ROWS, 0, snapshot);
  }

  static Span changes(long after, long through) {
    return new Span(Kind.CHANGES, after, through);
  }

  /** What the options of a batch read ask for, where the query's own snapshot is {@code latest}. */
  static Span of(LakeTable table, boolean changelog, ReadOptions options, long latest) {
    Optional<String> option =
        options.oneOf(
            ReadOptions.VERSION_AS_OF,
            ReadOptions.TIMESTAMP_AS_OF,
            ReadOptions.SNAPSHOT_ID,
            ReadOptions.TAG_NAME,
            ReadOptions.TIMESTAMP_MILLIS,
            ReadOptions.INCREMENTAL_BETWEEN);
    long through = latest;
    if (option.isPresent() && table.isPinned()) {
      // Spark itself has applied these two, by loading that version.
      if (!option.get().endsWith("AsOf")) {
        throw new LakeException.InvalidInput("use either time travel or " + option.get());
      }
    } else if (option.equals(Optional.of(ReadOptions.INCREMENTAL_BETWEEN))) {
      return between(table, changelog, options.text(option.get()).orElseThrow());
    } else if (option.isPresent()) {
      through = describe(table, options.version(option.get())).snapshot();
    }
    return changelog ? changes(0, through) : rowsOf(through);
  }

  private static Span between(LakeTable table, boolean changelog, String range) {
    String[] ends = range.split(",", -1);
    if (ends.length != 2) {
      throw new LakeException.InvalidInput(
          "incremental-between must be two snapshots or tags, such as 3,7, not '" + range + "'");
    }
    long after = describe(table, ReadOptions.idOrTag(ends[0].strip())).snapshot();
    long through = describe(table, ReadOptions.idOrTag(ends[1].strip())).snapshot();
    if (after > through) {
      throw new LakeException.InvalidInput(
          "incremental-between must name the older snapshot first, not '" + range + "'");
    }
    return new Span(changelog ? Kind.CHANGES : Kind.DIFFERENCE, after, through);
  }

  static TableInfo describe(LakeTable table, Version version) {
    return table.with(open -> open.describe(version));
  }

  /** Leaves out the commits that a predicate on {@code _snapshot} rules out. */
  Span narrow(Predicate predicate) {
    Expression[] args = predicate.children();
    if (kind != Kind.CHANGES
        || args.length != 2
        || !(args[0] instanceof NamedReference column)
        || !List.of(column.fieldNames()).equals(List.of(ChangesTable.SNAPSHOT))
        || !(args[1] instanceof Literal<?> literal)
        || !(literal.value() instanceof Long value)) {
      return this;
    }
    long id = Math.max(value, 0);
    return switch (predicate.name()) {
      case ">" -> changes(Math.max(after, id), through);
      case ">=" -> changes(Math.max(after, id - 1), through);
      case "<" -> changes(after, Math.min(through, id - 1));
      case "<=" -> changes(after, Math.min(through, id));
      case "=" -> changes(Math.max(after, id - 1), Math.min(through, id));
      default -> this;
    };
  }

  boolean isEmpty() {
    return after >= through;
  }

  Scan applyTo(Scan scan) {
    scan.snapshot(through);
    return switch (kind) {
      case ROWS -> scan;
      case CHANGES -> scan.changesAfter(after);
      case DIFFERENCE -> scan.changesAfter(after).net();
    };
  }

  @Override
  public String toString() {
    return kind == Kind.ROWS ? Long.toString(through) : "(" + after + ", " + through + "]";
  }
}
