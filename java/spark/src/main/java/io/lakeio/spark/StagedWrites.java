package io.lakeio.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.connector.write.WriterCommitMessage;

/** What one attempt of a task has made durable. It is no record, which Kryo could not carry. */
final class StagedWrites implements WriterCommitMessage {
  private static final long serialVersionUID = 1L;

  /** The keys that a statement deletes, or moves rows away from. */
  private final String forgotten;

  private final String rows;

  /** Either write is null if it had no rows. */
  StagedWrites(String forgotten, String rows) {
    this.forgotten = forgotten;
    this.rows = rows;
  }

  /**
   * Puts the writes of a job in the order in which they apply. All keys are forgotten before any
   * row is written, since one task may move a row to a key that another task moves a row from.
   *
   * @param messages by task; null for one that did not finish
   */
  static List<String> inOrder(WriterCommitMessage[] messages) {
    List<String> writes = new ArrayList<>();
    List<String> later = new ArrayList<>();
    for (WriterCommitMessage message : messages) {
      if (message instanceof StagedWrites task) {
        if (task.forgotten != null) {
          writes.add(task.forgotten);
        }
        if (task.rows != null) {
          later.add(task.rows);
        }
      }
    }
    writes.addAll(later);
    return writes;
  }
}
