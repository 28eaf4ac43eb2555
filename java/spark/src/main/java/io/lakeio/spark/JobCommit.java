package io.lakeio.spark;

import io.lakeio.Commit;
import io.lakeio.LakeException;
import io.lakeio.Snapshot;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one commit that ends a job, on the driver.
 *
 * <p>Spark hands over the result of one attempt of each task, so the rows of other attempts are
 * never published. It calls {@link #abort} after any failure, that of the commit too. While a
 * commit may have landed its files must stay, and abort then does nothing.
 */
final class JobCommit {
  private static final Logger LOG = LoggerFactory.getLogger(JobCommit.class);

  /** With pauses that double, the tries span about half a minute. */
  private static final int TRIES = 9;

  private static final long FIRST_PAUSE_MILLIS = 125;

  private final WriteTarget target;
  private final UnaryOperator<Commit> operation;
  private volatile boolean mayHaveLanded;

  /** The operation turns the commit into an overwrite or a statement, or leaves it an append. */
  JobCommit(WriteTarget target, UnaryOperator<Commit> operation) {
    this.target = target;
    this.operation = operation;
  }

  /** Publishes the writes, unless a commit with this id has been made. */
  void commit(String id, WriterCommitMessage[] messages) {
    List<String> writes = StagedWrites.inOrder(messages);
    mayHaveLanded = false;
    Snapshot snapshot =
        target.apply(table -> settle(operation.apply(table.newCommit(writes)).id(id)::run));
    LOG.info("Committed {} writes to {}: {}", writes.size(), target, snapshot);
  }

  /** Repeats a commit whose outcome is unknown, until the catalog gives an answer. */
  Snapshot settle(Supplier<Snapshot> commit) {
    LakeException.CommitUnknown doubt = null;
    for (int tries = 1; ; tries++) {
      try {
        return commit.get();
      } catch (LakeException.CommitUnknown e) {
        mayHaveLanded = true;
        doubt = doubt == null ? e : doubt;
      } catch (LakeException.StorageError | LakeException.Cancelled e) {
        if (doubt == null) {
          throw e;
        }
      } catch (LakeException.Conflict e) {
        // The id is looked up first, so no earlier try has landed.
        mayHaveLanded = false;
        throw e;
      }
      if (tries == TRIES) {
        throw doubt;
      }
      LOG.warn("Repeating a commit to {} that may have landed: {}", target, doubt.getMessage());
      try {
        Thread.sleep(FIRST_PAUSE_MILLIS << (tries - 1));
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw doubt;
      }
    }
  }

  /** Deletes the files of the tasks that finished. */
  void abort(WriterCommitMessage[] messages) {
    if (!mayHaveLanded) {
      target.giveUp(StagedWrites.inOrder(messages));
    }
  }
}
