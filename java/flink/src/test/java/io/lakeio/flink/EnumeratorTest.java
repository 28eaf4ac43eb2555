package io.lakeio.flink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeio.Field;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import io.lakeio.Type;
import io.lakeio.flink.StreamEvents.Progress;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Drives the enumerator of a real table by hand, through orders that a cluster rarely shows. */
class EnumeratorTest extends SourceFixture {
  private StepContext context;
  private SplitEnumerator<LakeSplit, SourceState> enumerator;

  @BeforeEach
  void createTable() {
    List<Field> columns =
        List.of(Field.of("id", Type.INT32).withNullable(false), Field.of("v", Type.INT32));
    lake.createTable(
            "t",
            TableDefinition.of(columns)
                .withPrimaryKey(List.of("id"))
                .withOptions(Map.of("bucket", "2", "write-only", "true")))
        .close();
  }

  @AfterEach
  void closeEnumerator() throws IOException {
    if (enumerator != null) {
      enumerator.close();
    }
  }

  /** Commits to both buckets. */
  private void commitVersion(int value) {
    List<Row> rows = new ArrayList<>();
    while (rows.size() < 16) {
      rows.add(Row.of(rows.size(), value));
    }
    commit("t", rows);
  }

  private void start(int parallelism, SourceState state) throws IOException {
    closeEnumerator();
    context = new StepContext(parallelism);
    LakeSource source = LakeSource.builder(lakeSettings, "t").option("consumer-id", "c").build();
    byte[] stored = SourceSerializers.ENUMERATOR.serialize(state);
    enumerator =
        source.restoreEnumerator(context, SourceSerializers.ENUMERATOR.deserialize(2, stored));
    enumerator.start();
    context.settle();
  }

  /** A reader reports that it holds nothing, and gets a split or null. */
  private LakeSplit ask(int reader) {
    return ask(reader, StreamEvents.NO_WATERMARK, 0);
  }

  private LakeSplit ask(int reader, long watermark, long snapshot) {
    context.splits.remove(reader);
    enumerator.handleSourceEvent(
        reader, new Progress(new int[0], Long.MAX_VALUE, watermark, snapshot));
    enumerator.handleSplitRequest(reader, null);
    context.settle();
    return context.splits.get(reader);
  }

  private void checkpoint(long id) throws Exception {
    enumerator.snapshotState(id);
    enumerator.notifyCheckpointComplete(id);
    context.settle();
  }

  @Test
  void aConsumerMovesOnlyOverWholeCommitsBehindACompletedCheckpoint() throws Exception {
    commitVersion(1);
    start(2, SourceState.UNPLANNED);
    commitVersion(2);
    commitVersion(3);
    assertThat(expire("t")).as("the first snapshot is kept from the start").isZero();
    context.tick();

    ask(0);
    ask(1);
    assertThat(ask(0).snapshot).isEqualTo(2);
    checkpoint(1);
    assertThat(consumer("t", "c")).as("reader 1 is inside the first snapshot").isEmpty();

    ask(1);
    enumerator.snapshotState(2);
    ask(0);
    ask(1);
    context.tick();
    assertThat(consumer("t", "c")).as("the checkpoint has not completed").isEmpty();
    enumerator.notifyCheckpointComplete(2);
    context.settle();
    assertThat(consumer("t", "c")).hasValue(1);
    assertThat(consumer("t", "c$starting")).isEmpty();
    checkpoint(3);
    assertThat(consumer("t", "c")).hasValue(2);

    try (Table table = lake.table("t")) {
      table.history().dropConsumer("c");
    }
    context.tick();
    assertThat(consumer("t", "c")).as("an idle stream renews it").hasValue(2);
  }

  @Test
  void aJobThatNeverFinishedItsSnapshotLeavesNoPositionToResumeFrom() throws Exception {
    commitVersion(1);
    start(1, SourceState.UNPLANNED);
    ask(0);
    checkpoint(1);
    start(1, SourceState.UNPLANNED);
    assertThat(ask(0).changes).isFalse();
  }

  @Test
  void aLaggingStreamPlansOnlySoFarAheadAndThenCatchesUp() throws Exception {
    start(1, SourceState.UNPLANNED);
    for (int value = 1; value <= 70; value++) {
      commitVersion(value);
    }
    context.tick();
    context.tick();
    assertThat(enumerator.snapshotState(1).stream.planned).isLessThan(50);
    assertThat(context.statuses.get(0).snapshotsBehind).isEqualTo(70);

    List<Long> snapshots = new ArrayList<>();
    for (LakeSplit split = ask(0); split != null; split = ask(0)) {
      snapshots.add(split.snapshot);
    }
    assertThat(snapshots).hasSize(140).isSorted();
    assertThat(context.statuses.get(0).snapshotsBehind).isZero();
  }

  @Test
  void aLaneFollowsItsRestoredSplitAndWaitsForIt() throws Exception {
    commitVersion(1);
    start(1, SourceState.UNPLANNED);
    commitVersion(2);
    context.tick();
    LakeSplit held = ask(0);
    start(3, enumerator.snapshotState(1));

    assertThat(ask(0)).as("it is not yet known who holds what").isNull();
    assertThat(ask(1)).isNull();
    enumerator.handleSourceEvent(
        2, new Progress(new int[] {held.lane}, held.snapshot, StreamEvents.NO_WATERMARK, 0));
    assertThat(context.splits).containsOnlyKeys(0);
    assertThat(context.splits.get(0).lane).isNotEqualTo(held.lane);
    LakeSplit next = ask(2);
    assertThat(next.lane).isEqualTo(held.lane);
    assertThat(next.snapshot).isEqualTo(2);
  }

  @Test
  void aWatermarkWaitsForEveryReaderAndForOneThatReadsAgain() throws Exception {
    commitVersion(1);
    start(2, SourceState.UNPLANNED);
    ask(0);
    LakeSplit replayed = ask(1);
    ask(0, 500, 1);
    context.tick();
    assertThat(context.statuses.get(0).watermark).isEqualTo(StreamEvents.NO_WATERMARK);
    ask(1, 300, 1);
    assertThat(context.statuses.get(1).watermark).isEqualTo(500);

    enumerator.addSplitsBack(List.of(replayed), 1);
    assertThat(ask(1)).isSameAs(replayed);
    assertThat(context.statuses.get(1).watermark).isEqualTo(StreamEvents.NO_WATERMARK);
    ask(1, 300, 1);
    assertThat(context.statuses.get(1).watermark).isEqualTo(500);
  }

  @Test
  void theStateOfTheFirstReleaseFinishesItsReadAndEnds() throws Exception {
    commitVersion(1);
    byte[] text = withTable("t", table -> table.scan().splits()).get(0).getBytes(UTF_8);
    DataOutputSerializer out = new DataOutputSerializer(text.length);
    out.writeInt(1);
    out.writeInt(7);
    out.writeLong(256);
    out.writeInt(text.length);
    out.write(text);
    start(1, SourceSerializers.ENUMERATOR.deserialize(1, out.getCopyOfBuffer()));

    LakeSplit split = ask(0);
    assertThat(split.text.getBytes(UTF_8)).isEqualTo(text);
    assertThat(List.of(split.number, split.rowsRead)).containsExactly(7L, 256L);
    assertThat(split.changes).isFalse();
    assertThat(ask(0)).isNull();
    assertThat(context.dismissed).containsExactly(0);
  }

  @Test
  void stateKeepsItsStoredForm() throws IOException {
    SourceState state =
        new SourceState(
            List.of(new LakeSplit(1, "{}", 2, 3, true, 4, 5)),
            new SourceState.Stream("t", 6, 7, 8, 9, 10, 11));
    byte[] stored = SourceSerializers.ENUMERATOR.serialize(state);
    assertThat(stored)
        .asHexString()
        .isEqualTo(
            "0100000001"
                + "0000000000000001000000027B7D00000002000000000000000301"
                + "00000000000000040000000000000005"
                + "010001740000000600000007"
                + "00000000000000080000000000000009000000000000000A000000000000000B");
    assertThat(SourceSerializers.ENUMERATOR.deserialize(2, stored))
        .usingRecursiveComparison()
        .isEqualTo(state);
    assertThatThrownBy(() -> SourceSerializers.ENUMERATOR.deserialize(3, stored))
        .hasMessageContaining("version 3");
  }
}
