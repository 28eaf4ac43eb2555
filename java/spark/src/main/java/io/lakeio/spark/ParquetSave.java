package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.LakeException;
import io.lakeio.ParquetFiles;
import io.lakeio.Writer;
import java.io.Serializable;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.executor.OutputMetrics;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/**
 * Writes a DataFrame to a folder, a file for each of its partitions that has rows.
 *
 * <p>No task makes anything visible. The driver publishes what the winning attempts return, once
 * all have ended, so tasks need no permission to commit and a job may read what it overwrites.
 */
final class ParquetSave implements Serializable {
  private static final long serialVersionUID = 1L;

  private final ParquetFiles files;
  private final String folder;
  private final String compression;
  private final StructType schema;
  private final String job = UUID.randomUUID().toString();

  private ParquetSave(ParquetOptions options, StructType schema) {
    if (options.paths().size() != 1) {
      throw new LakeException.InvalidInput(
          ParquetFormat.NAME + " writes to one folder; give its path to save()");
    }
    files = options.files();
    folder = options.paths().get(0);
    compression = options.compression();
    this.schema = schema.asNullable();
  }

  static void run(Dataset<Row> data, SaveMode saveMode, ParquetOptions options) {
    ParquetSave save = new ParquetSave(options, data.schema());
    ParquetFiles.Mode mode =
        switch (saveMode) {
          case Append -> ParquetFiles.Mode.APPEND;
          case Overwrite -> ParquetFiles.Mode.OVERWRITE;
          case ErrorIfExists, Ignore -> ParquetFiles.Mode.CREATE;
        };
    try {
      save.files.check(save.folder, mode);
    } catch (LakeException.AlreadyExists e) {
      if (saveMode == SaveMode.Ignore) {
        return;
      }
      throw e;
    }
    // A bad column or codec fails here, before the query has run.
    save.open(0, SparkTypes.toLake(save.schema)).close();
    save.runJob(data.queryExecution().toRdd().toJavaRDD(), mode);
  }

  private void runJob(JavaRDD<InternalRow> rows, ParquetFiles.Mode mode) {
    List<String> names =
        IntStream.range(0, Math.max(1, rows.getNumPartitions())).mapToObj(this::name).toList();
    List<String> prepared = null;
    try {
      List<String> written = rows.mapPartitionsWithIndex(this::runTask, false).collect();
      // A folder with no rows still tells its columns.
      prepared = written.isEmpty() ? List.of(write(0, Collections.emptyIterator())) : written;
    } finally {
      if (prepared == null) {
        files.discard(folder, names);
      }
    }
    files.publish(folder, mode, prepared, names);
  }

  private Iterator<String> runTask(int partition, Iterator<InternalRow> rows) {
    if (!rows.hasNext()) {
      return Collections.emptyIterator();
    }
    String prepared = write(partition, rows);
    OutputMetrics metrics = TaskContext.get().taskMetrics().outputMetrics();
    metrics.setRecordsWritten(Writer.rowsOf(prepared));
    metrics.setBytesWritten(Writer.bytesOf(prepared));
    return List.of(prepared).iterator();
  }

  private String write(int partition, Iterator<InternalRow> rows) {
    List<Field> columns = SparkTypes.toLake(schema);
    try (Writer writer = open(partition, columns)) {
      RowAppender appender = new RowAppender(writer::column, columns.size());
      while (rows.hasNext()) {
        appender.append(rows.next());
        writer.endRow();
      }
      return writer.prepare().orElseThrow();
    }
  }

  private Writer open(int partition, List<Field> columns) {
    String separator = folder.endsWith("/") ? "" : "/";
    return files.newWriter(folder + separator + name(partition), columns, compression);
  }

  /** All attempts at a partition use one name, so its rows cannot appear twice. */
  private String name(int partition) {
    return String.format(Locale.ROOT, "part-%05d-%s.parquet", partition, job);
  }
}
