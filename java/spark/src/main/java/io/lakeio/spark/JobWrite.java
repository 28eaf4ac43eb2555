package io.lakeio.spark;

import java.util.UUID;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;

/** The write of a batch job: its tasks stage rows, and the driver commits them all at once. */
class JobWrite implements BatchWrite {
  private final String id = "spark/" + UUID.randomUUID();
  private final DataWriterFactory writers;
  private final JobCommit commit;

  JobWrite(DataWriterFactory writers, JobCommit commit) {
    this.writers = writers;
    this.commit = commit;
  }

  @Override
  public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
    return writers;
  }

  /**
   * Any number of attempts may stage a task's rows. The coordinator would let only one do so, and
   * can fail the job if that one's executor is lost.
   */
  @Override
  public boolean useCommitCoordinator() {
    return false;
  }

  @Override
  public void commit(WriterCommitMessage[] messages) {
    commit.commit(id, messages);
  }

  @Override
  public void abort(WriterCommitMessage[] messages) {
    commit.abort(messages);
  }
}
