package io.lakeio.flink;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.function.IntFunction;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;

/** Plans a bounded read whole, and hands out one split for each request. */
final class LakeEnumerator implements SplitEnumerator<LakeSplit, SourceState> {
  private final SplitEnumeratorContext<LakeSplit> context;
  private final IntFunction<List<LakeSplit>> plan;

  /** The subtasks that asked before the plan came. */
  private final Set<Integer> asking = new LinkedHashSet<>();

  /** Null until the plan has come. */
  private Queue<LakeSplit> unassigned;

  /** The splits of a restored read replace the plan; otherwise they are null. */
  LakeEnumerator(
      SplitEnumeratorContext<LakeSplit> context,
      IntFunction<List<LakeSplit>> plan,
      List<LakeSplit> restored) {
    this.context = context;
    this.plan = plan;
    unassigned = restored == null ? null : new ArrayDeque<>(restored);
  }

  @Override
  public void start() {
    if (unassigned == null) {
      int readers = context.currentParallelism();
      context.callAsync(() -> plan.apply(readers), this::planned);
    }
  }

  private void planned(List<LakeSplit> splits, Throwable failure) {
    if (failure != null) {
      throw TableRead.escalate(failure);
    }
    unassigned = new ArrayDeque<>(splits);
    asking.forEach(this::serve);
  }

  @Override
  public void handleSplitRequest(int subtask, String host) {
    if (unassigned == null) {
      asking.add(subtask);
    } else {
      serve(subtask);
    }
  }

  private void serve(int subtask) {
    if (!context.registeredReaders().containsKey(subtask)) {
      return;
    }
    LakeSplit split = unassigned.poll();
    if (split == null) {
      context.signalNoMoreSplits(subtask);
    } else {
      context.assignSplit(split, subtask);
    }
  }

  @Override
  public void addSplitsBack(List<LakeSplit> splits, int subtask) {
    asking.remove(subtask);
    if (!splits.isEmpty()) {
      unassigned.addAll(splits);
    }
  }

  @Override
  public void addReader(int subtask) {}

  @Override
  public SourceState snapshotState(long checkpointId) {
    return unassigned == null
        ? SourceState.UNPLANNED
        : new SourceState(new ArrayList<>(unassigned), null);
  }

  @Override
  public void close() {}
}
