package io.lakeio.flink;

import org.apache.flink.api.common.eventtime.TimestampAssigner;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkGeneratorSupplier;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.clock.RelativeClock;
import org.apache.flink.util.clock.SystemClock;

/**
 * Runs a watermark strategy over one reader's rows, and holds back what it gives. Rows have no
 * order inside a commit, so only the enumerator can tell when a watermark is due.
 */
final class CommitWatermarks implements WatermarkOutput {
  private final TimestampAssigner<RowData> timestamps;
  private final WatermarkGenerator<RowData> generator;

  private long highest = StreamEvents.NO_WATERMARK;
  private long newestSnapshot;
  private boolean idle;

  CommitWatermarks(WatermarkStrategy<RowData> strategy, MetricGroup metrics) {
    timestamps = strategy.createTimestampAssigner(() -> metrics);
    generator =
        strategy.createWatermarkGenerator(
            new WatermarkGeneratorSupplier.Context() {
              @Override
              public MetricGroup getMetricGroup() {
                return metrics;
              }

              @Override
              public RelativeClock getInputActivityClock() {
                return SystemClock.getInstance();
              }
            });
  }

  /** Counts in a snapshot, and a watermark that rows up to it have given. */
  void include(long snapshot, long watermark) {
    newestSnapshot = Math.max(newestSnapshot, snapshot);
    highest = Math.max(highest, watermark);
  }

  /** Returns the row's timestamp. */
  long observe(RowData row) {
    long timestamp = timestamps.extractTimestamp(row, TimestampAssigner.NO_TIMESTAMP);
    generator.onEvent(row, timestamp, this);
    // A generator may remember only its last row.
    generator.onPeriodicEmit(this);
    idle = false;
    return timestamp;
  }

  /** Whether the strategy has an idle timeout, and no row has come for that long. */
  boolean isIdle() {
    generator.onPeriodicEmit(this);
    return idle;
  }

  long highest() {
    return highest;
  }

  long newestSnapshot() {
    return newestSnapshot;
  }

  @Override
  public void emitWatermark(Watermark watermark) {
    highest = Math.max(highest, watermark.getTimestamp());
  }

  @Override
  public void markIdle() {
    idle = true;
  }

  @Override
  public void markActive() {
    idle = false;
  }
}
