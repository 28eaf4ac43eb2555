package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StreamSinkTest extends WriteFixture {
  private Path inbox;
  private int arrivals;

  @BeforeEach
  void makeInbox() throws IOException {
    inbox = Files.createDirectory(folder.resolve("inbox"));
    spark.conf().set("spark.sql.shuffle.partitions", "1");
  }

  /** Adds lines of op,id,v, which the next run takes as one epoch. */
  private void arrive(String... lines) throws IOException {
    Files.writeString(inbox.resolve(arrivals++ + ".csv"), String.join("\n", lines));
  }

  private Dataset<Row> input() {
    return spark.readStream().schema("op STRING, id INT, v BIGINT").csv(inbox.toString());
  }

  private void run(Dataset<Row> rows, UnaryOperator<DataStreamWriter<Row>> settings)
      throws Exception {
    DataStreamWriter<Row> writer =
        rows.writeStream()
            .option("checkpointLocation", folder.resolve("checkpoint").toString())
            .trigger(Trigger.AvailableNow());
    settings.apply(writer).toTable("lake.default.t").awaitTermination();
  }

  private void append() throws Exception {
    run(input().where("op = '+I'").drop("op"), writer -> writer);
  }

  /** Takes an epoch out of one of the checkpoint's logs, as if Spark had stopped before it. */
  private void forget(String log, int epoch) throws IOException {
    Path entries = folder.resolve("checkpoint").resolve(log);
    Files.delete(entries.resolve(Integer.toString(epoch)));
    Files.deleteIfExists(entries.resolve("." + epoch + ".crc"));
  }

  @Test
  void anEpochThatIsReplayedCountsOnce() throws Exception {
    create("id INT, v BIGINT", SUMS);
    arrive("+I,1,1", "+I,2,2");
    append();
    arrive("+I,1,10");
    append();
    long files = storedFiles();

    forget("commits", 1);
    append();
    assertThat(folder.resolve("checkpoint/commits/1")).exists();
    assertRows("1|11", "2|2");
    assertThat(storedFiles()).isEqualTo(files);

    arrive("skipped,1,100");
    append();
    assertThat(folder.resolve("checkpoint/commits/2")).exists();
    assertThat(snapshots("t")).isEqualTo(2);

    forget("commits", 2);
    forget("offsets", 2);
    forget("commits", 1);
    forget("offsets", 1);
    forget("commits", 0);
    assertFails(this::append, "its checkpoint is an old copy");
    assertRows("1|11", "2|2");
  }

  @Test
  void appliesChangeTypes() throws Exception {
    create("id INT, v BIGINT", SUMS);
    arrive("+I,1,5", "-U,1,5", "+U,1,7", "+I,2,3", "-D,2,1");
    assertFails(() -> run(input(), writer -> writer), "no column \"op\"");
    run(input(), writer -> writer.option("change-column", "op"));
    assertRows("1|7", "2|2");
  }

  @Test
  void writesThroughTheFormat() throws Exception {
    create("id INT, v BIGINT", SUMS);
    arrive("+I,1,5", "+I,1,2");
    input()
        .drop("op")
        .writeStream()
        .format("lakeio")
        .option("checkpointLocation", folder.resolve("checkpoint").toString())
        .trigger(Trigger.AvailableNow())
        .start("lake.default.t")
        .awaitTermination();
    assertRows("1|7");
  }

  @Test
  void theModeUpdateUpserts() throws Exception {
    create("id INT, v BIGINT", KEYED);
    Dataset<Row> sums = input().groupBy("id").sum("v").toDF("id", "v");
    arrive("+I,1,1", "+I,2,2");
    run(sums, writer -> writer.outputMode("update"));
    arrive("+I,1,10");
    run(sums, writer -> writer.outputMode("update"));
    assertRows("1|11", "2|2");
  }

  @Test
  void theModeCompleteOverwritesWhereUpdateWouldCountTwice() throws Exception {
    create("id INT, v BIGINT", SUMS);
    sql("INSERT INTO t VALUES (1, 100), (9, 9)");
    Dataset<Row> sums = input().groupBy("id").sum("v").toDF("id", "v");
    arrive("+I,1,1", "+I,1,2");
    assertFails(() -> run(sums, writer -> writer.outputMode("update")), "support Update mode");
    run(sums, writer -> writer.outputMode("complete"));
    assertRows("1|3");
  }

  @Test
  void refusesAContinuousTrigger() {
    create("value BIGINT", KEYLESS);
    Dataset<Row> rate = spark.readStream().format("rate").load().select("value");
    assertFails(
        () -> run(rate, writer -> writer.trigger(Trigger.Continuous(100))), "use micro-batches");
  }
}
