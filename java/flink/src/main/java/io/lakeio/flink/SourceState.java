package io.lakeio.flink;

import java.util.List;

/** What an enumerator stores in a checkpoint. */
final class SourceState {
  /** The state of an enumerator whose first plan has not come back. It restores as a new one. */
  static final SourceState UNPLANNED = new SourceState(null, null);

  /** The splits that no reader has; null before the first plan. */
  final List<LakeSplit> unassigned;

  /** Null for a read that was planned whole. */
  final Stream stream;

  SourceState(List<LakeSplit> unassigned, Stream stream) {
    this.unassigned = unassigned;
    this.stream = stream;
  }

  /** How a stream is divided, which is fixed at its first start, and how far it has come. */
  static final class Stream {
    final String tableId;

    /** The numbers of {@link io.lakeio.Scan#lanes}; 0 buckets for a table that has none. */
    final int buckets;

    /** Is 0 if any reader may take any split. */
    final int lanes;

    /** The snapshot whose rows come before the changes; 0 for none. */
    final long firstSnapshot;

    /** The last snapshot that has been planned. */
    final long planned;

    /** The last snapshot that has been read in full, with all before it. */
    final long consumed;

    /** The number of splits that have been planned. */
    final long splits;

    Stream(
        String tableId,
        int buckets,
        int lanes,
        long firstSnapshot,
        long planned,
        long consumed,
        long splits) {
      this.tableId = tableId;
      this.buckets = buckets;
      this.lanes = lanes;
      this.firstSnapshot = firstSnapshot;
      this.planned = planned;
      this.consumed = consumed;
      this.splits = splits;
    }

    Stream plannedThrough(long snapshot, int moreSplits) {
      return new Stream(
          tableId, buckets, lanes, firstSnapshot, snapshot, consumed, splits + moreSplits);
    }

    Stream consumedThrough(long snapshot) {
      return new Stream(tableId, buckets, lanes, firstSnapshot, planned, snapshot, splits);
    }
  }
}
