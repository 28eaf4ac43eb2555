package io.lakeio.spark;

import io.lakeio.LakeException;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;

/**
 * The sink of a streaming query: a commit for each micro-batch that has something to commit.
 *
 * <p>Spark fixes the input of an epoch in its checkpoint before it runs it, and after a restart
 * runs at most the last epoch again. So an id made of the query's id and the epoch is enough to
 * commit each row once. Tables store these ids: their form must not change.
 */
final class EpochWrite implements StreamingWrite {
  private static final String CONTINUOUS = "__is_continuous_processing";

  private final WriteTarget target;
  private final String queryId;
  private final StreamingDataWriterFactory writers;
  private final JobCommit commit;

  EpochWrite(
      WriteTarget target, String queryId, StreamingDataWriterFactory writers, JobCommit commit) {
    this.target = target;
    this.queryId = queryId;
    this.writers = writers;
    this.commit = commit;
  }

  @Override
  public StreamingDataWriterFactory createStreamingWriterFactory(PhysicalWriteInfo info) {
    if (Boolean.parseBoolean(SparkSession.active().sparkContext().getLocalProperty(CONTINUOUS))) {
      throw new LakeException.InvalidInput(
          "a continuous trigger cannot write each row to %s exactly once; use micro-batches"
              .formatted(target));
    }
    return writers;
  }

  /** See {@link JobWrite#useCommitCoordinator}. */
  @Override
  public boolean useCommitCoordinator() {
    return false;
  }

  @Override
  public void commit(long epoch, WriterCommitMessage[] messages) {
    refuseOldCheckpoint(epoch);
    commit.commit(id(epoch), messages);
  }

  /** After an old copy of a checkpoint, epochs hold other rows than those that had their ids. */
  private void refuseOldCheckpoint(long epoch) {
    if (target.apply(table -> table.findCommit(id(epoch + 1))).isPresent()) {
      throw new LakeException.Conflict(
          ("query %s is at epoch %d, but has already committed a later one to %s, so its"
                  + " checkpoint is an old copy; use the latest, or start with a new checkpoint")
              .formatted(queryId, epoch, target));
    }
  }

  @Override
  public void abort(long epoch, WriterCommitMessage[] messages) {
    commit.abort(messages);
  }

  private String id(long epoch) {
    return "spark/" + queryId + "/" + epoch;
  }
}
