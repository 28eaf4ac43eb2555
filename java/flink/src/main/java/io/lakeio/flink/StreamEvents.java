package io.lakeio.flink;

import org.apache.flink.api.connector.source.SourceEvent;

/** What the readers and the enumerator of a stream tell each other, besides splits. */
final class StreamEvents {
  static final long NO_WATERMARK = Long.MIN_VALUE;

  private StreamEvents() {}

  /** From a reader, when it starts and whenever it has finished a split. */
  static final class Progress implements SourceEvent {
    private static final long serialVersionUID = 1L;

    /** The lanes of the splits that it still holds. */
    final int[] lanes;

    /** The oldest snapshot of those splits, or {@link Long#MAX_VALUE}. */
    final long oldestSnapshot;

    /** The watermark of all rows that it has read. */
    final long watermark;

    /** The newest snapshot of those rows. */
    final long watermarkSnapshot;

    Progress(int[] lanes, long oldestSnapshot, long watermark, long watermarkSnapshot) {
      this.lanes = lanes;
      this.oldestSnapshot = oldestSnapshot;
      this.watermark = watermark;
      this.watermarkSnapshot = watermarkSnapshot;
    }
  }

  /** To every reader, when it has changed: after a commit is found, or has been read in full. */
  static final class Status implements SourceEvent {
    private static final long serialVersionUID = 1L;

    /** The watermark of the commits that all readers have read in full. */
    final long watermark;

    final long snapshotsBehind;

    /** One reader's share of the rows that have been planned and wait for a reader. */
    final long pendingRows;

    Status(long watermark, long snapshotsBehind, long pendingRows) {
      this.watermark = watermark;
      this.snapshotsBehind = snapshotsBehind;
      this.pendingRows = pendingRows;
    }

    boolean repeats(Status earlier) {
      return earlier != null
          && watermark == earlier.watermark
          && snapshotsBehind == earlier.snapshotsBehind
          && pendingRows == earlier.pendingRows;
    }
  }
}
