package io.lakeio.flink;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * Applies a changelog of integer columns, keyed by the first, and notes every row that does not fit
 * the rows before it. What tests see is static, because tasks run in the test's JVM.
 */
final class ChangelogChecker extends RichMapFunction<RowData, Integer>
    implements CheckpointedFunction {
  private static final long serialVersionUID = 1L;

  static final Queue<String> FAULTS = new ConcurrentLinkedQueue<>();
  static final AtomicLong ROWS = new AtomicLong();

  /** The subtask that counts this down to 0 fails. */
  static final AtomicLong ROWS_TO_FAILURE = new AtomicLong();

  static volatile boolean slow;

  private static final Map<Integer, Map<Integer, Row>> BY_SUBTASK = new ConcurrentHashMap<>();

  private transient Map<Integer, Row> rows;
  private transient Set<Integer> updating;
  private transient ListState<int[]> state;

  static void reset() {
    FAULTS.clear();
    ROWS.set(0);
    ROWS_TO_FAILURE.set(0);
    BY_SUBTASK.clear();
    slow = false;
  }

  /** A filter that keeps every row, and takes its time while {@link #slow} is set. */
  static boolean brake(RowData row) {
    if (slow) {
      LockSupport.parkNanos(10_000_000);
    }
    return true;
  }

  /** The table as the changelog has built it. */
  static Set<Row> table() {
    Set<Row> all = new HashSet<>();
    BY_SUBTASK.values().forEach(part -> all.addAll(part.values()));
    return all;
  }

  @Override
  public Integer map(RowData change) {
    if (ROWS_TO_FAILURE.decrementAndGet() == 0) {
      throw new IllegalStateException("the injected failure");
    }
    Row row = rowOf(IntStream.range(0, change.getArity()).map(change::getInt).toArray());
    int key = change.getInt(0);
    RowKind kind = change.getRowKind();
    boolean adds = kind == RowKind.INSERT || kind == RowKind.UPDATE_AFTER;
    Row present = adds ? rows.put(key, row) : rows.remove(key);
    boolean fits = adds ? present == null : row.equals(present);
    if (!fits || updating.remove(key) != (kind == RowKind.UPDATE_AFTER)) {
      FAULTS.add(kind + " of " + row + " met " + present);
    }
    if (kind == RowKind.UPDATE_BEFORE) {
      updating.add(key);
    }
    ROWS.incrementAndGet();
    return key;
  }

  private static Row rowOf(int[] values) {
    return Row.of(IntStream.of(values).boxed().toArray());
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) throws Exception {
    if (!updating.isEmpty()) {
      FAULTS.add("a checkpoint fell inside the updates of " + updating);
    }
    List<int[]> stored = new ArrayList<>();
    for (Row row : rows.values()) {
      stored.add(IntStream.range(0, row.getArity()).map(row::<Integer>getFieldAs).toArray());
    }
    state.update(stored);
  }

  @Override
  public void initializeState(FunctionInitializationContext context) throws Exception {
    rows = new ConcurrentHashMap<>();
    updating = new HashSet<>();
    state =
        context
            .getOperatorStateStore()
            .getListState(new ListStateDescriptor<>("rows", int[].class));
    for (int[] values : state.get()) {
      rows.put(values[0], rowOf(values));
    }
    BY_SUBTASK.put(getRuntimeContext().getTaskInfo().getIndexOfThisSubtask(), rows);
  }
}
