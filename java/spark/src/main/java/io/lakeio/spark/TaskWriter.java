package io.lakeio.spark;

import io.lakeio.Change;
import io.lakeio.Table;
import io.lakeio.Writer;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;

/**
 * Turns the rows of one task attempt into one staged write. It opens the table at its first row,
 * since most of the tasks after a shuffle by bucket get none.
 */
final class TaskWriter implements DataWriter<InternalRow> {
  private final WriteTarget target;
  private final WriteInput input;

  private SharedLake lake;
  private Table table;
  private Writer writer;
  private RowAppender appender;

  TaskWriter(WriteTarget target, WriteInput input) {
    this.target = target;
    this.input = input;
  }

  @Override
  public void write(InternalRow row) {
    write(row, input.changeOf(row));
  }

  void write(InternalRow row, Change change) {
    if (appender == null) {
      lake = target.settings().open();
      table = lake.get().table(target.ref());
      writer = table.newWriter(input.fields(), input.evolvesSchema());
      appender = new RowAppender(writer::column, input.ordinals());
    }
    appender.append(row);
    writer.endRow(change);
  }

  /** Makes the rows durable. Returns null if there were none. */
  String prepare() {
    String staged = writer == null ? null : writer.prepare().orElse(null);
    // The driver drops the result of a killed task, so nobody else could delete these files.
    if (staged != null && TaskContext.get().isInterrupted()) {
      target.giveUp(List.of(staged));
      TaskContext.get().killTaskIfInterrupted();
    }
    return staged;
  }

  @Override
  public StagedWrites commit() {
    return new StagedWrites(null, prepare());
  }

  @Override
  public void abort() {
    close();
  }

  @Override
  public void close() {
    try (SharedLake borrowed = lake;
        Table opened = table) {
      if (writer != null) {
        writer.close();
      }
    }
  }
}
