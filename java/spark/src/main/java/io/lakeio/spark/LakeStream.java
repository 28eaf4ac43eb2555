package io.lakeio.spark;

import io.lakeio.LakeException;
import io.lakeio.Split;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.connector.read.streaming.Offset;
import org.apache.spark.sql.connector.read.streaming.ReadLimit;
import org.apache.spark.sql.connector.read.streaming.SupportsTriggerAvailableNow;

/**
 * A table as a source of micro-batches, each of which holds whole commits.
 *
 * <p>Two offsets always give the same rows, or fail, so Spark can repeat a batch. A consumer never
 * passes a batch that has not finished, since a new stream would resume behind it.
 */
final class LakeStream implements MicroBatchStream, SupportsTriggerAvailableNow {
  /** Bounds the work of planning one batch by its bytes. */
  private static final long MAX_SNAPSHOTS_TO_WEIGH = 1000;

  /** A consumer that is not touched expires, even if its table is only idle. */
  private static final long HEARTBEAT_NANOS = TimeUnit.MINUTES.toNanos(1);

  private record Limits(Optional<Long> snapshots, Optional<Long> bytes) implements ReadLimit {}

  private final LakeTable table;
  private final Selection selection;
  private final boolean changelog;
  private final boolean failsOnRemovals;
  private final boolean truncateNanos;
  private final StreamStart start;
  private final Limits limits;
  private final Optional<String> consumer;
  private final Tasks tasks;

  private long lastSnapshot = Long.MAX_VALUE;
  private StreamOffset newest;
  private long consumed = -1;
  private long consumedAt;

  LakeStream(Selection selection, boolean changelog, ReadOptions options) {
    options.refuseUnknown(true);
    this.table = selection.table();
    if (table.isPinned()) {
      throw new LakeException.InvalidInput("a stream cannot travel in time; set scan.snapshot-id");
    }
    this.selection = selection;
    this.changelog = changelog;
    failsOnRemovals =
        options.choice(ReadOptions.REMOVED_ROWS, "fail", "ignore").equals("fail") && !changelog;
    truncateNanos = options.truncateNanos();
    start = new StreamStart(table, options);
    limits =
        new Limits(
            options.positive(ReadOptions.MAX_SNAPSHOTS), options.bytes(ReadOptions.MAX_BYTES));
    consumer = options.text(ReadOptions.CONSUMER_ID);
    tasks = new Tasks(options);
  }

  @Override
  public Offset initialOffset() {
    return StreamOffset.START;
  }

  @Override
  public Offset deserializeOffset(String json) {
    StreamOffset offset = StreamOffset.parse(json);
    if (!offset.isStart() && !offset.table.equals(table.info().id())) {
      throw new LakeException.InvalidInput(
          "the checkpoint is of another table than "
              + table.name()
              + ", or that was replaced since; start with a new checkpoint location");
    }
    return offset;
  }

  @Override
  public void prepareForTriggerAvailableNow() {
    lastSnapshot = table.latestSnapshot();
  }

  @Override
  public ReadLimit getDefaultReadLimit() {
    boolean limited = limits.snapshots().isPresent() || limits.bytes().isPresent();
    return limited ? limits : ReadLimit.allAvailable();
  }

  @Override
  public Offset latestOffset() {
    throw new UnsupportedOperationException("Spark passes a start and a limit");
  }

  /** Spark asks only when the batch that ends at {@code done} has finished. */
  @Override
  public Offset latestOffset(Offset done, ReadLimit limit) {
    StreamOffset previous = (StreamOffset) done;
    long latest = table.latestSnapshot();
    long available = Math.min(latest, lastSnapshot);
    StreamOffset from = previous.isStart() ? start.resolve(available) : previous;
    if (from.snapshot > latest && !previous.isStart()) {
      throw new LakeException.InvalidInput(
          "the checkpoint is at snapshot "
              + from.snapshot
              + ", past the latest of "
              + table.name()
              + "; was the catalog restored from a backup?");
    }
    newest = from.at(Math.max(latest, from.snapshot));
    boolean rowsComeFirst = previous.isStart() && from.full;
    if (!rowsComeFirst) {
      commit(from);
    }
    if (available <= from.snapshot) {
      return from;
    } else if (limit instanceof Limits bounds) {
      return rowsComeFirst ? from : from.at(admit(from.snapshot, available, bounds));
    }
    return from.at(available);
  }

  /** The last snapshot of a batch, which has at least one however large that is. */
  private long admit(long after, long available, Limits bounds) {
    long count = Math.min(available - after, bounds.snapshots().orElse(Long.MAX_VALUE));
    if (bounds.bytes().isEmpty()) {
      return after + count;
    }
    long through = after + Math.min(count, MAX_SNAPSHOTS_TO_WEIGH);
    List<Split> splits = changes(after, through).plan(scan -> scan);
    long bytes = 0;
    for (Split split : splits) {
      bytes += split.bytes();
      if (bytes > bounds.bytes().get() && split.snapshot() > splits.get(0).snapshot()) {
        return split.snapshot() - 1;
      }
    }
    return through;
  }

  @Override
  public Offset reportLatestOffset() {
    return newest;
  }

  @Override
  public InputPartition[] planInputPartitions(Offset startOffset, Offset endOffset) {
    StreamOffset from = (StreamOffset) startOffset;
    StreamOffset to = (StreamOffset) endOffset;
    List<Tasks.Task> planned = new ArrayList<>();
    if (from.isStart() && to.full) {
      // The difference from the empty table is the rows, as inserts.
      Span rows = changelog ? new Span(Span.Kind.DIFFERENCE, 0, to.origin) : Span.rowsOf(to.origin);
      planned.addAll(plan(selection.at(rows)));
    }
    planned.addAll(plan(changes(from.isStart() ? to.origin : from.snapshot, to.snapshot)));
    return planned.toArray(InputPartition[]::new);
  }

  private List<Tasks.Task> plan(Selection rows) {
    return tasks.balance(rows, rows.plan(scan -> scan));
  }

  private Selection changes(long after, long through) {
    Selection all = selection.at(Span.changes(after, through));
    if (changelog) {
      return all;
    }
    return failsOnRemovals ? all.withColumn(ChangesTable.CHANGE_TYPE) : all.newRowsOnly();
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    SplitReader.Factory splits = new SplitReader.Factory(table.settings(), truncateNanos);
    return failsOnRemovals
        ? new InsertsReader.Factory(splits, table.name(), selection.columns().size())
        : splits;
  }

  @Override
  public synchronized void commit(Offset end) {
    long snapshot = ((StreamOffset) end).snapshot;
    boolean due = snapshot == consumed && System.nanoTime() - consumedAt > HEARTBEAT_NANOS;
    if (consumer.isPresent() && (snapshot > consumed || due)) {
      table.with(
          open -> {
            open.history().setConsumer(consumer.get(), snapshot);
            return null;
          });
      consumed = snapshot;
      consumedAt = System.nanoTime();
    }
  }

  @Override
  public void stop() {}

  @Override
  public String toString() {
    return "lakeio[" + table.name() + (changelog ? "$" + ChangesTable.VIEW : "") + "]";
  }
}
