package io.lakeio.flink;

import io.lakeio.flink.StreamEvents.Progress;
import io.lakeio.flink.StreamEvents.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;

/**
 * Follows a table, and hands each reader the splits of its lanes one at a time.
 *
 * <p>Invariants:
 *
 * <ul>
 *   <li>Every split of a snapshot up to {@code stream.planned} waits in {@link #lanes}, is held by
 *       a reader, or has been read. At most one plan is under way, and it extends that range.
 *   <li>A reader reports what it holds before it asks, and asks only when it holds nothing. One
 *       that has not reported since it was started may hold anything that a checkpoint had.
 *   <li>Flink takes this state before the readers'. What they had reported as read by then is
 *       therefore behind the same checkpoint, and is safe to store for a consumer.
 *   <li>Rows have no order inside a commit, so a watermark counts only once every reader has read
 *       all commits that it was taken from.
 * </ul>
 */
final class StreamEnumerator implements SplitEnumerator<LakeSplit, SourceState> {
  // With either of these waiting, no more is planned, which keeps a lagging job's state small.
  private static final int COMMITS_AHEAD = 32;
  private static final int SPLITS_AHEAD = 1024;

  private static final int LOOKS_PER_RENEWAL = 10;
  private static final long LONGEST_RENEWAL_MILLIS = 60_000;

  private final SplitEnumeratorContext<LakeSplit> context;
  private final StreamPlanner planner;
  private final long intervalMillis;

  // Both are null until the first plan has come. stream.consumed is of a completed checkpoint.
  private SourceState.Stream stream;
  private Lanes lanes;

  private long latest;
  private long end = ReadRange.ENDLESS;
  private boolean planning;
  private volatile boolean closed;

  /** For each reader that has reported, the oldest snapshot that it holds a split of. */
  private final Map<Integer, Long> oldestHeld = new HashMap<>();

  private final Map<Integer, int[]> restoredLanes = new HashMap<>();
  private final Set<Integer> asking = new HashSet<>();
  private final Set<Integer> dismissed = new HashSet<>();
  private final Map<Integer, Status> told = new HashMap<>();
  private final NavigableMap<Long, Long> consumedAtCheckpoint = new TreeMap<>();

  /** The watermarks that wait for their snapshot to be read in full. */
  private final NavigableMap<Long, Long> watermarks = new TreeMap<>();

  private long watermark = StreamEvents.NO_WATERMARK;
  private long watermarkSnapshot;
  private long announced = -1;

  StreamEnumerator(
      SplitEnumeratorContext<LakeSplit> context,
      StreamPlanner planner,
      Duration interval,
      SourceState state) {
    this.context = context;
    this.planner = planner;
    intervalMillis = interval.toMillis();
    if (state.stream != null) {
      stream = state.stream;
      lanes = new Lanes(stream.lanes);
      lanes.add(state.unassigned);
    }
  }

  @Override
  public void start() {
    // Flink loses a failure that is thrown while it restores the enumerator.
    if (stream != null) {
      planner.checkRestorable(stream);
    }
    if (planner.consumer != null) {
      planner.consumer.confirm(stream);
      long period = Math.min(intervalMillis, LONGEST_RENEWAL_MILLIS / LOOKS_PER_RENEWAL);
      context.callAsync(
          task(planner.consumer::renew), handler(done -> {}), 0, period * LOOKS_PER_RENEWAL);
    }
    plan();
    context.callAsync(() -> null, handler(tick -> plan()), intervalMillis, intervalMillis);
  }

  private static Callable<Void> task(Runnable work) {
    return () -> {
      work.run();
      return null;
    };
  }

  private <T> BiConsumer<T, Throwable> handler(Consumer<T> onSuccess) {
    return (result, failure) -> {
      if (closed) {
        return;
      }
      if (failure != null) {
        throw TableRead.escalate(failure);
      }
      onSuccess.accept(result);
    };
  }

  private void plan() {
    if (planning || isPlannedWhole()) {
      return;
    }
    planning = true;
    SourceState.Stream from = stream;
    if (from == null) {
      int parallelism = context.currentParallelism();
      context.callAsync(() -> planner.begin(parallelism), handler(this::begun));
    } else {
      boolean hasRoom = hasRoom();
      context.callAsync(() -> planner.advance(from, hasRoom), handler(this::planned));
    }
  }

  private boolean isPlannedWhole() {
    return stream != null && stream.planned >= end;
  }

  private boolean hasRoom() {
    return lanes.size() < SPLITS_AHEAD && lanes.oldestSnapshot() > stream.planned - COMMITS_AHEAD;
  }

  private void begun(StreamPlanner.Plan plan) {
    stream = plan.stream;
    lanes = new Lanes(stream.lanes);
    lanes.shareOut(context.currentParallelism(), Map.of());
    planned(plan);
  }

  private void planned(StreamPlanner.Plan plan) {
    planning = false;
    stream = plan.stream.consumedThrough(stream.consumed);
    latest = plan.latest;
    end = plan.end;
    lanes.add(plan.splits);
    serveAll();
    announce();
    catchUp();
  }

  private void catchUp() {
    if (latest > stream.planned && hasRoom()) {
      plan();
    }
  }

  @Override
  public void handleSourceEvent(int subtask, SourceEvent event) {
    Progress progress = (Progress) event;
    boolean first = oldestHeld.put(subtask, progress.oldestSnapshot) == null;
    if (progress.watermark != StreamEvents.NO_WATERMARK) {
      watermarks.merge(progress.watermarkSnapshot, progress.watermark, Math::max);
    }
    if (stream == null) {
      return;
    }
    if (!lanes.areSharedOut()) {
      restoredLanes.putIfAbsent(subtask, progress.lanes);
      if (restoredLanes.size() == context.currentParallelism()) {
        lanes.shareOut(context.currentParallelism(), restoredLanes);
        serveAll();
      }
    } else if (!Arrays.stream(progress.lanes).allMatch(lane -> lanes.mayRead(subtask, lane))) {
      throw new IllegalStateException(
          "a reader was restored with another's lane; restarting all readers shares them out anew");
    }
    if (first || consumed() != announced) {
      announce();
    }
  }

  @Override
  public void handleSplitRequest(int subtask, String host) {
    asking.add(subtask);
    if (stream != null) {
      serve(List.of(subtask));
      catchUp();
    }
  }

  private void serveAll() {
    serve(new ArrayList<>(asking));
  }

  private void serve(List<Integer> subtasks) {
    if (!lanes.areSharedOut()) {
      return;
    }
    Set<Integer> running = context.registeredReaders().keySet();
    for (int subtask : subtasks) {
      if (!running.contains(subtask)) {
        continue;
      }
      LakeSplit split = lanes.take(subtask);
      if (split != null) {
        asking.remove(subtask);
        oldestHeld.put(subtask, split.snapshot);
        context.assignSplit(split, subtask);
      } else if (isPlannedWhole()) {
        asking.remove(subtask);
        dismissed.add(subtask);
        context.signalNoMoreSplits(subtask);
      }
    }
  }

  /** The last snapshot that is known to have been read in full, with all before it. */
  private long consumed() {
    if (oldestHeld.size() < context.currentParallelism()) {
      return stream.consumed;
    }
    long oldest = lanes.oldestSnapshot();
    for (long held : oldestHeld.values()) {
      oldest = Math.min(oldest, held);
    }
    return Math.min(stream.planned, oldest - 1);
  }

  private void announce() {
    long consumed = consumed();
    announced = consumed;
    while (!watermarks.isEmpty() && watermarks.firstKey() <= consumed) {
      Map.Entry<Long, Long> due = watermarks.pollFirstEntry();
      watermark = Math.max(watermark, due.getValue());
      watermarkSnapshot = Math.max(watermarkSnapshot, due.getKey());
    }
    // A reader that failed reads again what the watermark has already passed.
    Status status =
        new Status(
            consumed >= watermarkSnapshot ? watermark : StreamEvents.NO_WATERMARK,
            Math.max(latest, stream.planned) - consumed,
            lanes.rows() / context.currentParallelism());
    for (int subtask : context.registeredReaders().keySet()) {
      // An event that meets a task as it ends counts as lost, and fails it over.
      if (!dismissed.contains(subtask) && !status.repeats(told.put(subtask, status))) {
        context.sendEventToSourceReader(subtask, status);
      }
    }
  }

  @Override
  public void addSplitsBack(List<LakeSplit> splits, int subtask) {
    oldestHeld.remove(subtask);
    asking.remove(subtask);
    dismissed.remove(subtask);
    told.remove(subtask);
    if (!splits.isEmpty()) {
      lanes.add(splits);
      serveAll();
    }
  }

  @Override
  public void addReader(int subtask) {}

  @Override
  public SourceState snapshotState(long checkpointId) {
    if (stream == null) {
      return SourceState.UNPLANNED;
    }
    long consumed = consumed();
    consumedAtCheckpoint.put(checkpointId, consumed);
    return new SourceState(lanes.splits(), stream.consumedThrough(consumed));
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    Long consumed = consumedAtCheckpoint.get(checkpointId);
    consumedAtCheckpoint.headMap(checkpointId, true).clear();
    if (consumed == null || consumed <= stream.consumed) {
      return;
    }
    stream = stream.consumedThrough(consumed);
    if (planner.consumer != null) {
      planner.consumer.confirm(stream);
      context.callAsync(task(planner.consumer::store), handler(done -> {}));
    }
  }

  @Override
  public void close() {
    closed = true;
    planner.close();
  }
}
