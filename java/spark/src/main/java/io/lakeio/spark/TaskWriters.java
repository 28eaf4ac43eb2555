package io.lakeio.spark;

import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory;

/** Travels to the executors, and makes a writer for each attempt of a task. */
record TaskWriters(WriteTarget target, WriteInput input)
    implements DataWriterFactory, StreamingDataWriterFactory {
  @Override
  public TaskWriter createWriter(int partition, long task) {
    return new TaskWriter(target, input);
  }

  @Override
  public TaskWriter createWriter(int partition, long task, long epoch) {
    return new TaskWriter(target, input);
  }
}
