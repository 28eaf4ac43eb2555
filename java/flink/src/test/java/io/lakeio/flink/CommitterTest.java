package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeio.LakeException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.streaming.runtime.operators.sink.committables.CommitRequestImpl;
import org.junit.jupiter.api.Test;

class CommitterTest {
  private final List<List<String>> calls = new ArrayList<>();

  private void commit(RuntimeException failure, int failures) throws InterruptedException {
    Consumer<List<String>> lake =
        stagedWrites -> {
          calls.add(stagedWrites);
          if (calls.size() <= failures) {
            throw failure;
          }
        };
    new LakeCommitter(lake, () -> {}).commit(List.of(request("a"), request("b")));
  }

  private static Committer.CommitRequest<String> request(String stagedWrite) {
    return new CommitRequestImpl<>(stagedWrite, null) {};
  }

  @Test
  void anUnknownCommitIsRepeatedWhole() throws InterruptedException {
    commit(new LakeException.CommitUnknown("no reply"), 2);
    assertThat(calls).isEqualTo(Collections.nCopies(3, List.of("a", "b")));
  }

  @Test
  void otherFailuresFailTheJob() {
    LakeException failure = new LakeException.Conflict("given up");
    assertThatThrownBy(() -> commit(failure, 1)).isSameAs(failure);
    assertThat(calls).hasSize(1);
  }

  @Test
  void stateKeepsItsStoredForm() throws IOException {
    byte[] staged = {0, 0, 0, 2, '{', '}'};
    assertThat(StateSerializer.STAGED_WRITE.serialize("{}")).isEqualTo(staged);
    assertThat(StateSerializer.STAGED_WRITE.deserialize(1, staged)).isEqualTo("{}");
    assertThatThrownBy(() -> StateSerializer.STAGED_WRITE.deserialize(2, staged))
        .hasMessageContaining("version 2");
  }
}
