package io.lakeio.flink;

import io.lakeio.Change;
import io.lakeio.LibraryInfo;
import io.lakeio.Snapshot;
import io.lakeio.Writer;
import io.lakeio.flink.StagedWrite.Place;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stages one subtask's rows at each checkpoint, and at the end of the input. */
class LakeSinkWriter
    implements CommittingSinkWriter<RowData, StagedWrite>, StatefulSinkWriter<RowData, String> {
  private static final Logger LOG = LoggerFactory.getLogger(LakeSinkWriter.class);

  final RowWriter out;

  /** What every row of a statement means; null where the kind of each row tells. */
  private final Change statementChange;

  private final int writers;
  private final Counter rowsSent;
  private final Counter bytesSent;
  private WriteMarks marks = new WriteMarks(List.of());
  private boolean divided;
  private boolean ended;

  /** Tests the rows until the next checkpoint; null if there is no need. */
  private Predicate<RowData> belongsHere;

  private volatile long stagingMillis;
  private volatile long replayedSnapshot;

  /** For {@code writers} see {@link StagedWrite#writers}. */
  LakeSinkWriter(RowWriter out, Change statementChange, int writers, WriterInitContext context) {
    this.out = out;
    this.statementChange = statementChange;
    this.writers = writers;
    divided = context.getRestoredCheckpointId().isPresent();

    SinkWriterMetricGroup metrics = context.metricGroup();
    rowsSent = metrics.getNumRecordsSendCounter();
    bytesSent = metrics.getNumBytesSendCounter();
    metrics.setCurrentSendTimeGauge(() -> stagingMillis);
    metrics.gauge("nativeMemoryBytes", () -> LibraryInfo.get().memoryBytes());
    metrics.gauge("replayedSnapshot", () -> replayedSnapshot);
  }

  void restore(Collection<String> state) {
    marks = new WriteMarks(state);
    WriteMarks.firstCommitAfter(state, out.table()).ifPresent(this::warnOfReplay);
  }

  private void warnOfReplay(Snapshot first) {
    replayedSnapshot = first.id();
    LOG.warn(
        "This job was restored from a savepoint or checkpoint that is older than what it wrote to"
            + " {} from {} on. It will write those rows again: sums and counts will take them"
            + " twice, and a table without a key will hold them twice. To avoid that, cancel the"
            + " job, and either restore its latest checkpoint, or roll the table back to snapshot"
            + " {} (the lowest that any writer names) and then restore this one again.",
        out.table().describe().name(),
        first,
        first.id() - 1);
  }

  /** Refuses, until the next checkpoint, the rows that were sent by another rule than today's. */
  void expectOnly(Predicate<RowData> rows) {
    belongsHere = rows;
  }

  @Override
  public final void write(RowData row, Context context) {
    if (belongsHere != null && !belongsHere.test(row)) {
      throw new IllegalStateException(
          "this unaligned checkpoint holds rows that were on their way to other writers than have"
              + " their keys now, so their order would be lost; restore it with the"
              + " lakeio-flink.jar that took it, take a savepoint, and restore that");
    }
    rowsSent.inc();
    accept(row);
  }

  void accept(RowData row) {
    out.write(row, statementChange != null ? statementChange : change(row.getRowKind()));
  }

  private static Change change(RowKind kind) {
    switch (kind) {
      case INSERT:
        return Change.INSERT;
      case UPDATE_BEFORE:
        return Change.UPDATE_BEFORE;
      case UPDATE_AFTER:
        return Change.UPDATE_AFTER;
      case DELETE:
        return Change.DELETE;
    }
    throw new AssertionError(kind);
  }

  /** Flink always follows this with {@link #prepareCommit}, which flushes. */
  @Override
  public void flush(boolean endOfInput) {
    ended = endOfInput;
    divided |= !endOfInput;
    belongsHere = null;
  }

  /** Writes what was held back, and gives {@link StagedWrite#replaced}. */
  List<Integer> finishFiles() {
    return List.of();
  }

  @Override
  public Collection<StagedWrite> prepareCommit() {
    long start = System.nanoTime();
    List<Integer> replaced = finishFiles();
    String text = out.prepare();
    List<String> taken = List.of();
    if (!text.isEmpty()) {
      stagingMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
      bytesSent.inc(Writer.bytesOf(text));
      taken = divided ? marks.take() : List.of();
    }
    return List.of(new StagedWrite(text, place(), writers, taken, replaced));
  }

  private Place place() {
    if (!ended) {
      return Place.MIDDLE;
    }
    return divided ? Place.LAST : Place.ONLY;
  }

  @Override
  public List<String> snapshotState(long checkpointId) {
    return marks.state();
  }

  @Override
  public void close() throws Exception {
    out.close();
  }
}
