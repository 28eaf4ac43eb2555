package io.lakeio.flink;

import io.lakeio.LakeException;
import io.lakeio.Scan;
import io.lakeio.Split;
import io.lakeio.Table;
import io.lakeio.TableInfo;
import io.lakeio.flink.SourceOptions.Removals;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.apache.flink.configuration.ReadableConfig;

/** Does a stream's work on the catalog. Its methods block, so they run off the coordinator. */
final class StreamPlanner implements AutoCloseable {
  private static final int COMMITS_IN_A_PLAN = 16;

  /** Lets the partitions of one commit spread over more readers than there are buckets. */
  private static final int PARTITIONED_LANES = 32;

  private final TableRead read;
  private final ReadRange range;
  private final ReadableConfig options;
  private final Removals removals;
  private final OpenTable table;

  /** Null without a {@code consumer-id}. */
  final ConsumerPosition consumer;

  /** The result of a look at the table. */
  static final class Plan {
    final SourceState.Stream stream;
    final List<LakeSplit> splits;

    /** The table's latest snapshot, or the stream's end if that is earlier. */
    final long latest;

    final long end;

    Plan(SourceState.Stream stream, List<LakeSplit> splits, long latest, long end) {
      this.stream = stream;
      this.splits = splits;
      this.latest = latest;
      this.end = end;
    }
  }

  StreamPlanner(TableRead read, ReadRange range, ReadableConfig options, Removals removals) {
    this.read = read;
    this.range = range;
    this.options = options;
    this.removals = removals;
    table = new OpenTable(read);
    String name = options.get(SourceOptions.CONSUMER_ID);
    consumer = name == null ? null : new ConsumerPosition(table, name);
  }

  /** Refuses the state of a stream that this one cannot continue. It does no IO. */
  void checkRestorable(SourceState.Stream stream) {
    String obstacle;
    if (!stream.tableId.equals(read.table.id())) {
      obstacle = "of another table than the present " + read.table;
    } else if (!range.follows()) {
      obstacle = "of a stream, but this read of " + read.table + " is bounded";
    } else if (stream.lanes == 0 && removals == Removals.RETRACT) {
      obstacle = "of a stream that kept no order, which 'scan.removed-rows' = 'retract' needs";
    } else {
      return;
    }
    throw TableRead.escalate(
        new LakeException.InvalidInput(
            "the restored state is " + obstacle + "; start the job without it"));
  }

  /** Finds where a job without state starts, and plans its first snapshot if it has one. */
  Plan begin(int parallelism) {
    Table open = table.get();
    OptionalLong resumed =
        consumer == null || options.get(SourceOptions.IGNORE_PROGRESS)
            ? OptionalLong.empty()
            : consumer.load();
    long start = resumed.orElseGet(() -> range.start(open));
    long end = range.end(open);
    boolean full = resumed.isEmpty() && range.startsFull() && start > 0;
    if (start > end && (full || range.isIncremental())) {
      throw new LakeException.InvalidInput(
          String.format(
              "the stream of %s starts at snapshot %d, so it cannot end at %d; choose a later end",
              read.table, start, end));
    }
    TableInfo info = open.describe();
    SourceState.Stream stream =
        new SourceState.Stream(
            read.table.id(),
            info.buckets(),
            lanesFor(info, parallelism),
            full ? start : 0,
            start,
            full ? start - 1 : start,
            0);
    if (consumer != null) {
      consumer.confirm(stream);
      consumer.store();
    }
    List<Split> splits = full ? divide(read.rows(open).snapshot(start), stream) : List.of();
    return planOf(stream, start, splits, false, info.snapshot(), end);
  }

  private int lanesFor(TableInfo info, int parallelism) {
    if (info.buckets() == 0) {
      // A removal must follow the row that it removes, and nothing says where that row went.
      return removals == Removals.RETRACT ? 1 : 0;
    }
    if (info.partitions().isEmpty()) {
      return info.buckets();
    }
    // Every lane reads all of a stored changelog.
    String producer = info.definition().options().getOrDefault("changelog-producer", "none");
    int wanted = producer.equals("none") ? Math.max(PARTITIONED_LANES, parallelism) : parallelism;
    return Math.max(info.buckets(), wanted);
  }

  /** Looks for new commits, and plans some of them if there is room. */
  Plan advance(SourceState.Stream stream, boolean hasRoom) {
    Table open = table.get();
    long end = range.end(open);
    long latest = open.describe().snapshot();
    long through = Math.min(Math.min(latest, end), stream.planned + COMMITS_IN_A_PLAN);
    if (!hasRoom || through <= stream.planned) {
      return planOf(stream, stream.planned, List.of(), true, latest, end);
    }
    List<Split> splits = divide(read.changes(open, stream.planned, through), stream);
    return planOf(stream, through, splits, true, latest, end);
  }

  private List<Split> divide(Scan scan, SourceState.Stream stream) {
    return stream.buckets > 0
        ? scan.lanes(stream.buckets, stream.lanes).plan()
        : scan.splitBytes(options.get(SourceOptions.SPLIT_SIZE).getBytes()).plan();
  }

  private static Plan planOf(
      SourceState.Stream before,
      long through,
      List<Split> splits,
      boolean changes,
      long latest,
      long end) {
    List<LakeSplit> numbered = new ArrayList<>();
    for (Split split : splits) {
      long snapshot = changes ? split.snapshot() : through;
      numbered.add(new LakeSplit(before.splits + numbered.size(), split, snapshot, changes));
    }
    SourceState.Stream after = before.plannedThrough(through, splits.size());
    return new Plan(after, numbered, Math.min(latest, end), end);
  }

  /** Stores the position first, since a job's last checkpoint completes just before it ends. */
  @Override
  public void close() {
    try (table) {
      if (consumer != null) {
        consumer.store();
      }
    }
  }
}
