package io.lakeio.flink;

import io.lakeio.LibraryInfo;
import io.lakeio.Split;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.apache.flink.runtime.metrics.MetricNames;

/** The metrics of one reader. The task's thread sets them, and a reporter's reads them. */
final class ReaderMetrics {
  private static final long UNKNOWN = -1;

  final Counter rows;
  private final Counter bytes;

  private volatile long commitLagMillis = UNKNOWN;
  private volatile long snapshotsBehind;
  private volatile long pendingRows;
  private long splitBytes;

  ReaderMetrics(SourceReaderMetricGroup group, boolean follows) {
    rows = group.getIOMetricGroup().getNumRecordsInCounter();
    bytes = group.getIOMetricGroup().getNumBytesInCounter();
    group.gauge("nativeMemoryBytes", () -> LibraryInfo.get().memoryBytes());
    if (follows) {
      group.gauge(MetricNames.CURRENT_FETCH_EVENT_TIME_LAG, () -> commitLagMillis);
      group.gauge("snapshotsBehind", () -> snapshotsBehind);
      group.setPendingRecordsGauge(() -> pendingRows);
    }
  }

  void splitOpened(LakeSplit opened) {
    Split split = Split.parse(opened.text);
    splitBytes = split.bytes();
    if (opened.changes) {
      commitLagMillis = Math.max(0, System.currentTimeMillis() - split.time().toEpochMilli());
    }
  }

  void splitFinished() {
    bytes.inc(splitBytes);
  }

  void update(StreamEvents.Status status) {
    snapshotsBehind = status.snapshotsBehind;
    pendingRows = status.pendingRows;
  }
}
