package io.lakeio.flink;

import io.lakeio.Split;
import org.apache.flink.api.connector.source.SourceSplit;

/** A part of a scan, and how far it has been read. */
final class LakeSplit implements SourceSplit {
  private static final long NOTE = -1;

  /** Counts the splits of a job in the order of their planning, which is that of the commits. */
  final long number;

  final String text;
  final int lane;

  /** The snapshot whose rows it holds, or the commit whose changes. */
  final long snapshot;

  /** Whether it has the {@link TableRead#changeColumns}. */
  final boolean changes;

  /** As stored, before the merge and the filter. */
  final long rows;

  final long rowsRead;

  LakeSplit(long number, Split split, long snapshot, boolean changes) {
    this(number, split.text(), split.lane(), snapshot, changes, split.rows(), 0);
  }

  LakeSplit(
      long number,
      String text,
      int lane,
      long snapshot,
      boolean changes,
      long rows,
      long rowsRead) {
    this.number = number;
    this.text = text;
    this.lane = lane;
    this.snapshot = snapshot;
    this.changes = changes;
    this.rows = rows;
    this.rowsRead = rowsRead;
  }

  /**
   * A reader's only state is its splits, so the watermark of the rows that it has read, up to some
   * commit, is stored as one that has no rows.
   */
  static LakeSplit watermarkNote(long snapshot, long watermark) {
    return new LakeSplit(NOTE, Long.toString(watermark), 0, snapshot, false, 0, 0);
  }

  boolean isWatermarkNote() {
    return number == NOTE;
  }

  long watermark() {
    return Long.parseLong(text);
  }

  LakeSplit at(long position) {
    return new LakeSplit(number, text, lane, snapshot, changes, rows, position);
  }

  @Override
  public String splitId() {
    return Long.toString(number);
  }

  @Override
  public String toString() {
    return "split " + number + " of snapshot " + snapshot + " in lane " + lane;
  }
}
