package io.lakeio.flink;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeio.LakeException;
import io.lakeio.flink.StagedWrite.Place;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.Committer.CommitRequest;
import org.apache.flink.streaming.runtime.operators.sink.committables.CommitRequestImpl;
import org.junit.jupiter.api.Test;

class CommitterTest {
  /** The texts of the writes of each attempt to publish. */
  private final List<String> calls = new ArrayList<>();

  private RuntimeException failure;
  private int failures;
  private final LakeCommitter committer = new LakeCommitter(this::publish, () -> {});

  private void publish(List<StagedWrite> writes) {
    calls.add(writes.stream().map(write -> write.text).collect(joining()));
    if (calls.size() <= failures) {
      throw failure;
    }
  }

  private void commit(StagedWrite... writes) throws InterruptedException {
    committer.commit(Stream.of(writes).map(CommitterTest::request).collect(toList()));
  }

  private static CommitRequest<StagedWrite> request(StagedWrite write) {
    return new CommitRequestImpl<>(write, null) {};
  }

  private static StagedWrite write(String text, Place place, int writers) {
    return new StagedWrite(text, place, writers, List.of(), List.of());
  }

  private static StagedWrite oneOfTwo(String text) {
    return write(text, Place.MIDDLE, 2);
  }

  @Test
  void anUnknownCommitIsRepeatedWhole() throws InterruptedException {
    failure = new LakeException.CommitUnknown("no reply");
    failures = 2;
    commit(oneOfTwo("a"), oneOfTwo("b"));
    assertThat(calls).containsExactly("ab", "ab", "ab");
  }

  @Test
  void otherFailuresFailTheJob() {
    failure = new LakeException.Conflict("given up");
    failures = 1;
    assertThatThrownBy(() -> commit(oneOfTwo("a"), oneOfTwo("b"))).isSameAs(failure);
    assertThat(calls).hasSize(1);
  }

  @Test
  void aCheckpointThatAWriterMissedGoesFirstInTheNext() throws InterruptedException {
    commit(oneOfTwo("a"));
    commit(oneOfTwo("b"));
    commit(oneOfTwo("c"), oneOfTwo("d"));
    commit(oneOfTwo("e"), oneOfTwo("f"));
    assertThat(calls).containsExactly("abcd", "ef");
  }

  @Test
  void nothingWaitsForAWriterThatMayHaveEnded() throws InterruptedException {
    commit(write("a", Place.MIDDLE, 0));
    commit(oneOfTwo("b"));
    commit(write("c", Place.LAST, 2));
    assertThat(calls).containsExactly("a", "bc");
  }

  @Test
  void stateKeepsItsStoredForms() throws IOException {
    byte[] text = {0, 0, 0, 2, '{', '}'};
    assertThat(StagedWrite.SERIALIZER.deserialize(1, text))
        .usingRecursiveComparison()
        .isEqualTo(write("{}", Place.MIDDLE, 0));

    StagedWrite write = new StagedWrite("{}", Place.LAST, 3, List.of("m"), List.of(7));
    byte[] stored = {
      0, 0, 0, 2, '{', '}', 1, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0, 1, 'm', 0, 0, 0, 1, 0, 0, 0, 7
    };
    assertThat(StagedWrite.SERIALIZER.serialize(write)).isEqualTo(stored);
    assertThat(StagedWrite.SERIALIZER.deserialize(2, stored))
        .usingRecursiveComparison()
        .isEqualTo(write);
    assertThatThrownBy(() -> StagedWrite.SERIALIZER.deserialize(3, stored))
        .hasMessageContaining("version 3");

    assertThat(WriteMarks.SERIALIZER.serialize("{}")).isEqualTo(text);
    assertThat(WriteMarks.SERIALIZER.deserialize(1, text)).isEqualTo("{}");
  }
}
