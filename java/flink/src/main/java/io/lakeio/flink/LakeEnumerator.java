package io.lakeio.flink;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.Supplier;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;

/** Hands out one split for each request. Its state is the splits that no reader has. */
final class LakeEnumerator implements SplitEnumerator<LakeSplit, List<LakeSplit>> {
  private final SplitEnumeratorContext<LakeSplit> context;
  private final Supplier<List<LakeSplit>> plan;
  private final Queue<LakeSplit> unassigned = new ArrayDeque<>();
  private boolean planned;

  LakeEnumerator(SplitEnumeratorContext<LakeSplit> context, Supplier<List<LakeSplit>> plan) {
    this.context = context;
    this.plan = plan;
  }

  /** Plans here, on the coordinator's thread, since the constructor blocks the job manager's. */
  @Override
  public void start() {
    unassigned();
  }

  /** Calls still arrive after a failed start, and must not take that for an empty table. */
  private Queue<LakeSplit> unassigned() {
    if (!planned) {
      unassigned.addAll(plan.get());
      planned = true;
    }
    return unassigned;
  }

  @Override
  public void handleSplitRequest(int subtask, String host) {
    if (!context.registeredReaders().containsKey(subtask)) {
      return;
    }
    LakeSplit split = unassigned().poll();
    if (split == null) {
      context.signalNoMoreSplits(subtask);
    } else {
      context.assignSplit(split, subtask);
    }
  }

  @Override
  public void addSplitsBack(List<LakeSplit> splits, int subtask) {
    unassigned().addAll(splits);
  }

  @Override
  public void addReader(int subtask) {}

  @Override
  public List<LakeSplit> snapshotState(long checkpointId) {
    return new ArrayList<>(unassigned());
  }

  @Override
  public void close() {}
}
