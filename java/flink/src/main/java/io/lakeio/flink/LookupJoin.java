package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/** Flink's two kinds of lookup function, over a {@link KeyLookup} for each subtask. */
final class LookupJoin implements Serializable {
  private static final long serialVersionUID = 1L;

  private final TableRead read;
  private final ReadRange range;
  private final JoinKeys keys;
  private final Configuration options;

  LookupJoin(TableRead read, ReadRange range, int[][] keyPaths, Configuration options) {
    this.read = read;
    this.range = range;
    this.keys = new JoinKeys(read, keyPaths);
    this.options = options;
  }

  LookupRuntimeProvider provider() {
    return options.get(SourceOptions.ASYNC)
        ? AsyncLookupFunctionProvider.of(new Batching(this))
        : LookupFunctionProvider.of(new Blocking(this));
  }

  private KeyLookup open(FunctionContext context) {
    KeyLookup lookup = new KeyLookup(read, range, keys, options);
    lookup.register(context.getMetricGroup());
    return lookup;
  }

  private Collection<RowData> answer(BinaryRowData row, GenericRowData conditions) {
    boolean exists = row.getArity() != LookupCache.ABSENT.getArity();
    return exists && keys.matches(row, conditions) ? List.of(row) : List.of();
  }

  /** Reads each miss by itself, on the task's thread. It is public only for Flink's planner. */
  public static final class Blocking extends LookupFunction {
    private static final long serialVersionUID = 1L;

    private final LookupJoin join;
    private transient KeyLookup lookup;

    private Blocking(LookupJoin join) {
      this.join = join;
    }

    @Override
    public void open(FunctionContext context) {
      lookup = join.open(context);
    }

    @Override
    public Collection<RowData> lookup(RowData probe) {
      GenericRowData key = join.keys.keyOfProbe(probe);
      if (key == null) {
        return List.of();
      }
      BinaryRowData row = lookup.cached(key);
      if (row == null) {
        try {
          row = lookup.load(List.of(key)).get(key);
        } catch (RuntimeException e) {
          throw TableRead.escalate(e);
        }
      }
      return join.answer(row, join.keys.conditions(probe));
    }

    @Override
    public void close() {
      if (lookup != null) {
        lookup.close();
      }
    }
  }

  /** A probe that waits for a load. */
  private static final class Miss {
    final GenericRowData key;
    final GenericRowData conditions;
    final CompletableFuture<Collection<RowData>> answer = new CompletableFuture<>();

    Miss(GenericRowData key, GenericRowData conditions) {
      this.key = key;
      this.conditions = conditions;
    }
  }

  /**
   * Gathers the misses that arrive during one read into the next. It is public only for Flink's
   * planner.
   */
  public static final class Batching extends AsyncLookupFunction {
    private static final long serialVersionUID = 1L;
    private static final long CLOSE_WAIT_SECONDS = 10;

    private final LookupJoin join;
    private transient KeyLookup lookup;
    private transient ExecutorService loader;

    /** Guarded by this object's lock. While it is not empty, a load of it is queued. */
    private transient List<Miss> waiting;

    private Batching(LookupJoin join) {
      this.join = join;
    }

    @Override
    public void open(FunctionContext context) {
      lookup = join.open(context);
      loader = Executors.newSingleThreadExecutor(new ExecutorThreadFactory("lakeio-lookup"));
      waiting = new ArrayList<>();
    }

    @Override
    public CompletableFuture<Collection<RowData>> asyncLookup(RowData probe) {
      GenericRowData key = join.keys.keyOfProbe(probe);
      if (key == null) {
        return CompletableFuture.completedFuture(List.of());
      }
      GenericRowData conditions = join.keys.conditions(probe);
      BinaryRowData row = lookup.cached(key);
      if (row != null) {
        return CompletableFuture.completedFuture(join.answer(row, conditions));
      }
      Miss miss = new Miss(key, conditions);
      if (enqueue(miss)) {
        loader.execute(this::loadWaiting);
      }
      return miss.answer;
    }

    private synchronized boolean enqueue(Miss miss) {
      waiting.add(miss);
      return waiting.size() == 1;
    }

    private synchronized List<Miss> takeWaiting() {
      List<Miss> taken = waiting;
      waiting = new ArrayList<>();
      return taken;
    }

    private void loadWaiting() {
      List<Miss> misses = takeWaiting();
      try {
        Map<GenericRowData, BinaryRowData> rows =
            lookup.load(misses.stream().map(miss -> miss.key).collect(toList()));
        misses.forEach(
            miss -> miss.answer.complete(join.answer(rows.get(miss.key), miss.conditions)));
      } catch (RuntimeException e) {
        misses.forEach(miss -> miss.answer.completeExceptionally(TableRead.escalate(e)));
      }
    }

    /** The interrupt cancels a load, whose thread must be the one to free its batch. */
    @Override
    public void close() throws InterruptedException {
      if (loader != null) {
        try (KeyLookup open = lookup) {
          loader.shutdownNow();
          loader.awaitTermination(CLOSE_WAIT_SECONDS, TimeUnit.SECONDS);
        }
      }
    }
  }
}
