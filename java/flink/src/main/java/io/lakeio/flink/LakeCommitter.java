package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.LakeException;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.api.connector.sink2.Committer;

/** Publishes the staged writes of one checkpoint as one snapshot. */
final class LakeCommitter implements Committer<String> {
  private static final int ATTEMPTS = 8;
  private static final long FIRST_PAUSE_MILLIS = 100;

  private final Consumer<List<String>> commit;
  private final Runnable close;

  LakeCommitter(Consumer<List<String>> commit, Runnable close) {
    this.commit = commit;
    this.close = close;
  }

  /**
   * Retries here and not through {@code retryLater}, which does not pause. Any failure fails the
   * job, whose recovery commits the same writes again; those that did land are passed over.
   */
  @Override
  public void commit(Collection<CommitRequest<String>> requests) throws InterruptedException {
    List<String> stagedWrites =
        requests.stream().map(CommitRequest::getCommittable).collect(toList());
    for (int attempt = 1; ; attempt++) {
      try {
        commit.accept(stagedWrites);
        return;
      } catch (LakeException.CommitUnknown e) {
        if (attempt == ATTEMPTS) {
          throw e;
        }
        Thread.sleep(FIRST_PAUSE_MILLIS << (attempt - 1));
      }
    }
  }

  @Override
  public void close() {
    close.run();
  }
}
