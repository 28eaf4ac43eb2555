package io.lakeio.flink;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import org.apache.flink.api.connector.source.ReaderInfo;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.apache.flink.metrics.groups.SplitEnumeratorMetricGroup;

/** Stands in for Flink's coordinator, so that a test chooses the order in which things happen. */
final class StepContext implements SplitEnumeratorContext<LakeSplit> {
  /** The last split and the last status that each reader was sent. */
  final Map<Integer, LakeSplit> splits = new HashMap<>();

  final Map<Integer, StreamEvents.Status> statuses = new HashMap<>();
  final List<Integer> dismissed = new ArrayList<>();

  private final Map<Integer, ReaderInfo> readers = new HashMap<>();
  private final Queue<Runnable> calls = new ArrayDeque<>();
  private final List<Runnable> timers = new ArrayList<>();

  StepContext(int parallelism) {
    for (int subtask = 0; subtask < parallelism; subtask++) {
      readers.put(subtask, new ReaderInfo(subtask, "localhost"));
    }
  }

  /** Runs the asynchronous calls, and those that they lead to. */
  void settle() {
    while (!calls.isEmpty()) {
      calls.remove().run();
    }
  }

  /** Lets every periodic call fall due. */
  void tick() {
    calls.addAll(timers);
    settle();
  }

  private static <T> Runnable call(Callable<T> work, BiConsumer<T, Throwable> handler) {
    return () -> {
      T result;
      try {
        result = work.call();
      } catch (Exception e) {
        handler.accept(null, e);
        return;
      }
      handler.accept(result, null);
    };
  }

  @Override
  public <T> void callAsync(Callable<T> work, BiConsumer<T, Throwable> handler) {
    calls.add(call(work, handler));
  }

  @Override
  public <T> void callAsync(
      Callable<T> work, BiConsumer<T, Throwable> handler, long delay, long period) {
    timers.add(call(work, handler));
  }

  @Override
  public void runInCoordinatorThread(Runnable work) {
    calls.add(work);
  }

  @Override
  public void assignSplits(SplitsAssignment<LakeSplit> assignment) {
    assignment.assignment().forEach((subtask, given) -> splits.put(subtask, given.get(0)));
  }

  @Override
  public void signalNoMoreSplits(int subtask) {
    dismissed.add(subtask);
  }

  @Override
  public void sendEventToSourceReader(int subtask, SourceEvent event) {
    statuses.put(subtask, (StreamEvents.Status) event);
  }

  @Override
  public int currentParallelism() {
    return readers.size();
  }

  @Override
  public Map<Integer, ReaderInfo> registeredReaders() {
    return readers;
  }

  @Override
  public SplitEnumeratorMetricGroup metricGroup() {
    throw new UnsupportedOperationException();
  }
}
