package io.lakeio.flink;

import io.lakeio.Field;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/** Reads its splits one after another, and asks for another when it has none. */
final class LakeSourceReader implements SourceReader<RowData, LakeSplit> {
  private final SharedLake lake;
  private final List<Field> columns;
  private final Runnable requestSplit;
  private final Queue<LakeSplit> waiting = new ArrayDeque<>();
  private final ExecutorService fetcher =
      Executors.newSingleThreadExecutor(new ExecutorThreadFactory("lakeio-fetcher"));

  private SplitRows current;
  private boolean noMoreSplits;
  private CompletableFuture<Void> enumeratorAnswered = new CompletableFuture<>();

  LakeSourceReader(LakeSettings settings, List<Field> columns, Runnable requestSplit) {
    this.lake = new SharedLake(settings);
    this.columns = columns;
    this.requestSplit = requestSplit;
  }

  @Override
  public void start() {
    requestSplitIfIdle();
  }

  private void requestSplitIfIdle() {
    if (waiting.isEmpty() && !noMoreSplits) {
      if (enumeratorAnswered.isDone()) {
        enumeratorAnswered = new CompletableFuture<>();
      }
      requestSplit.run();
    }
  }

  @Override
  public InputStatus pollNext(ReaderOutput<RowData> output) {
    if (current == null) {
      if (waiting.isEmpty()) {
        return noMoreSplits ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
      }
      current = new SplitRows(lake.get(), waiting.remove(), columns, fetcher);
    }
    RowData row = current.poll();
    if (row != null) {
      output.collect(row);
      return InputStatus.MORE_AVAILABLE;
    }
    if (!current.isFinished()) {
      return InputStatus.NOTHING_AVAILABLE;
    }
    current.close();
    current = null;
    requestSplitIfIdle();
    return InputStatus.MORE_AVAILABLE;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return current != null ? current.available() : enumeratorAnswered;
  }

  @Override
  public void addSplits(List<LakeSplit> splits) {
    waiting.addAll(splits);
    enumeratorAnswered.complete(null);
  }

  @Override
  public void notifyNoMoreSplits() {
    noMoreSplits = true;
    enumeratorAnswered.complete(null);
  }

  @Override
  public List<LakeSplit> snapshotState(long checkpointId) {
    List<LakeSplit> splits = new ArrayList<>(waiting);
    if (current != null) {
      splits.add(0, current.position());
    }
    return splits;
  }

  @Override
  public void close() throws Exception {
    IOUtils.closeAll(current, fetcher::shutdown, lake);
  }
}
