package io.lakeio.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/**
 * Runs the Flink jobs of the stream workload on an embedded cluster. It knows no contender, and
 * measures nothing: {@code stream.py} does both.
 *
 * <p>Its arguments are Flink options, as {@code name=value}. It answers each line of its input with
 * one line, and a line is one of these, with tabs between the parts:
 *
 * <ul>
 *   <li>{@code load KEYS ROWS MILLIS CHECKPOINT_MILLIS SQL...}: the last statement inserts from the
 *       view {@code generated}, whose rows are spread over MILLIS.
 *   <li>{@code answer KEYS ROWS}: the checksum of what such a load must leave.
 *   <li>{@code checksum SQL...}: the checksum of the last statement's rows.
 *   <li>{@code number SQL...}: the last statement's one value.
 * </ul>
 */
public final class StreamDriver {
  private final Configuration options = new Configuration();
  private StreamExecutionEnvironment flink;
  private StreamTableEnvironment tables;

  private StreamDriver(String[] args) {
    options.setString("parallelism.default", Integer.toString(StreamRows.SOURCES));
    for (String option : args) {
      String[] parts = option.split("=", 2);
      options.setString(parts[0], parts[1]);
    }
  }

  public static void main(String[] args) throws Exception {
    // Flink logs its errors to the standard output.
    PrintStream answers = System.out;
    System.setOut(System.err);
    StreamDriver driver = new StreamDriver(args);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        List<String> parts = Arrays.asList(line.split("\t", -1));
        answers.println(driver.run(parts.get(0), parts.subList(1, parts.size())));
      }
    } finally {
      // The reader must not wait for an answer while a cluster's threads keep the process alive.
      answers.close();
    }
  }

  private String run(String command, List<String> args) throws Exception {
    switch (command) {
      case "load":
        load(args);
        return "done";
      case "answer":
        StreamRows rows =
            new StreamRows(Integer.parseInt(args.get(0)), Long.parseLong(args.get(1)));
        return Arrays.toString(rows.answer());
      case "checksum":
        return Arrays.toString(checksum(prepareBatch(args)));
      case "number":
        String query = prepareBatch(args);
        try (CloseableIterator<Row> result = tables.executeSql(query).collect()) {
          return String.valueOf(result.next().getField(0));
        }
      default:
        throw new IllegalArgumentException("no command is named " + command);
    }
  }

  private void load(List<String> args) throws Exception {
    long rows = Long.parseLong(args.get(1));
    Generator generator =
        new Generator(Integer.parseInt(args.get(0)), rows, Long.parseLong(args.get(2)));
    Configuration job = new Configuration(options);
    job.setString("execution.checkpointing.interval", args.get(3) + " ms");
    String insert = prepare(job, args.subList(4, args.size()));
    InternalTypeInfo<RowData> type = InternalTypeInfo.of(StreamRows.TYPE.getLogicalType());
    tables.createTemporaryView("generated", flink.fromSequence(0, rows - 1).map(generator, type));
    tables.executeSql(insert).await();
  }

  private long[] checksum(String query) throws Exception {
    tables
        .<RowData>toDataStream(tables.sqlQuery(query), StreamRows.TYPE)
        .map(new Hasher())
        .sinkTo(new DiscardingSink<>());
    JobExecutionResult result = flink.execute();
    return new long[] {
      result.<Long>getAccumulatorResult("rows"), result.<Long>getAccumulatorResult("hashes")
    };
  }

  private String prepareBatch(List<String> statements) {
    Configuration job = new Configuration(options);
    job.setString("execution.runtime-mode", "batch");
    return prepare(job, statements);
  }

  /** Starts a session, runs all statements but the last in it, and returns the last. */
  private String prepare(Configuration job, List<String> statements) {
    flink = StreamExecutionEnvironment.getExecutionEnvironment(job);
    tables = StreamTableEnvironment.create(flink);
    statements.subList(0, statements.size() - 1).forEach(tables::executeSql);
    return statements.get(statements.size() - 1);
  }

  /** Makes rows at an even pace. After backpressure it catches up as fast as it may. */
  private static final class Generator extends RichMapFunction<Long, RowData> {
    private static final long serialVersionUID = 1L;
    private static final int BURST_ROWS = 4096;

    private final int keys;
    private final long rows;
    private final double nanosPerRow;
    private transient StreamRows maker;
    private long started;
    private long made;

    Generator(int keys, long rows, long millis) {
      this.keys = keys;
      this.rows = rows;
      nanosPerRow = 1e6 * (double) millis * StreamRows.SOURCES / (double) rows;
    }

    @Override
    public void open(OpenContext context) {
      maker = new StreamRows(keys, rows);
      started = System.nanoTime();
    }

    @Override
    public RowData map(Long number) throws InterruptedException {
      if (++made % BURST_ROWS == 0) {
        long due = started + (long) ((double) made * nanosPerRow);
        TimeUnit.NANOSECONDS.sleep(due - System.nanoTime());
      }
      return maker.row(number);
    }
  }

  private static final class Hasher extends RichMapFunction<RowData, Boolean> {
    private static final long serialVersionUID = 1L;

    private final LongCounter rows = new LongCounter();
    private final LongCounter hashes = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("rows", rows);
      getRuntimeContext().addAccumulator("hashes", hashes);
    }

    @Override
    public Boolean map(RowData row) {
      rows.add(1L);
      hashes.add(StreamRows.hash(row));
      return true;
    }
  }
}
