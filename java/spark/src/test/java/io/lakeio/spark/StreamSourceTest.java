package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.History;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.DataStreamReader;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StreamSourceTest extends SparkFixture {
  /** The sorted rows of each micro-batch that had any, joined by spaces. */
  private final List<String> batches = new CopyOnWriteArrayList<>();

  private volatile boolean sinkIsDown;
  private History history;
  private int streams;

  @BeforeEach
  void create() {
    sql("CREATE TABLE t (id INT, v STRING) TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '2')");
    history = lake.table("t").history();
  }

  private void insert(int... ids) {
    for (int id : ids) {
      sql("INSERT INTO t VALUES (" + id + ", 'a')");
    }
  }

  private DataStreamReader reader(String... options) {
    DataStreamReader reader = spark.readStream();
    for (int i = 0; i < options.length; i += 2) {
      reader.option(options[i], options[i + 1]);
    }
    return reader;
  }

  private DataStreamWriter<Row> sink(Dataset<Row> stream, String checkpoint) {
    VoidFunction2<Dataset<Row>, Long> collect =
        (batch, id) -> {
          List<String> rows = rows(batch).stream().sorted().toList();
          if (sinkIsDown) {
            throw new IllegalStateException("the sink is down");
          }
          if (!rows.isEmpty()) {
            batches.add(String.join(" ", rows));
          }
        };
    return stream
        .writeStream()
        .option("checkpointLocation", folder.resolve(checkpoint).toString())
        .foreachBatch(collect);
  }

  private List<String> drain(Dataset<Row> stream, String checkpoint) throws Exception {
    batches.clear();
    sink(stream, checkpoint).trigger(Trigger.AvailableNow()).start().awaitTermination();
    return new ArrayList<>(batches);
  }

  private List<String> drainNew(String... options) throws Exception {
    return drain(reader(options).table("t").select("id"), "new" + streams++);
  }

  @Test
  void aRunningStreamGivesTheRowsAndThenEachChange() throws Exception {
    insert(1, 2);
    StreamingQuery query = sink(reader().format("lakeio").load("`t$changes`"), "c").start();
    query.processAllAvailable();
    sql("ALTER TABLE t RENAME COLUMN v TO w");
    sql("INSERT INTO t VALUES (1, 'b')");
    query.processAllAvailable();
    lake.table("t").compact(true);
    sql("DELETE FROM t WHERE id = 2");
    query.processAllAvailable();
    assertThat(batches)
        .containsExactly("1|a|+I|2 2|a|+I|2", "1|a|-U|3 1|b|+U|3", "2|a|-D|" + snapshots("t"));
  }

  @Test
  void optionsChooseTheStartAndTheSizeOfBatches() throws Exception {
    insert(1, 2, 3);
    history.createTag("two", 2);
    assertThat(drainNew("scan.mode", "latest")).isEmpty();
    assertThat(drainNew("scan.snapshot-id", "1", "max-snapshots-per-trigger", "2"))
        .containsExactly("1 2", "3");
    assertThat(drainNew("scan.tag-name", "two", "max-bytes-per-trigger", "1"))
        .containsExactly("1 2", "3");
    assertThat(drainNew("scan.timestamp-millis", "0", "max-bytes-per-trigger", "1"))
        .containsExactly("1", "2", "3");
    String third = rows("SELECT unix_millis(time) FROM `t$snapshots` WHERE id = 3").get(0);
    assertThat(drainNew("scan.timestamp-millis", third)).containsExactly("3");

    assertFails(() -> drainNew("scan.snapshot-id", "9"), "no snapshot 9");
    assertFails(() -> drainNew("scan.mode", "from-snapshot"), "latest-full or latest");
    assertFails(() -> drainNew("incremental-between", "1,2"), "a stream has no option");
  }

  @Test
  void aFailedFirstBatchIsRepeatedAsItWas() throws Exception {
    insert(1);
    sinkIsDown = true;
    assertFails(() -> drain(reader("consumer-id", "etl").table("t"), "c"), "the sink is down");
    assertThat(history.consumer("etl")).as("the first rows are still owed").isEmpty();
    sinkIsDown = false;
    insert(2);
    assertThat(drain(reader("consumer-id", "etl").table("t"), "c")).containsExactly("1|a", "2|a");
    assertThat(history.consumer("etl")).hasValue(2);

    insert(3, 4);
    history.expireSnapshots(1, Duration.ZERO);
    assertThat(drainNew("consumer-id", "etl")).containsExactly("3 4");
  }

  @Test
  void anUpdateStopsAnAppendStreamUnlessItIsToldToGoOn() throws Exception {
    insert(1, 2);
    drain(reader().table("t"), "c");
    sql("INSERT INTO t VALUES (1, 'b'), (3, 'b')");
    sql("DELETE FROM t WHERE id = 2");
    assertFails(() -> drain(reader().table("t"), "c"), "updated or deleted", "scan.removed-rows");
    assertThat(batches).isEmpty();
    assertThat(drain(reader("scan.removed-rows", "ignore").table("t"), "c"))
        .containsExactly("1|b 3|b");
  }

  @Test
  void aStreamNeverSkipsWhatIsGone() throws Exception {
    insert(1);
    drain(reader().table("t"), "c");
    insert(2, 3);
    history.expireSnapshots(1, Duration.ZERO);
    assertFails(() -> drain(reader().table("t"), "c"), "SnapshotExpired");
    assertFails(() -> drainNew("scan.snapshot-id", "1"), "SnapshotExpired");
    assertFails(() -> drainNew("scan.timestamp-millis", "0"), "SnapshotExpired");

    sql("DROP TABLE t");
    create();
    assertFails(() -> drain(reader().table("t"), "c"), "another table");
  }

  @Test
  void theStoredOffsetKeepsItsForm() {
    String json = "{\"version\":1,\"table\":\"a-1\",\"origin\":3,\"full\":true,\"snapshot\":7}";
    assertThat(new StreamOffset("a-1", 3, true, 7).json()).isEqualTo(json);
    assertThat(StreamOffset.parse(json).json()).isEqualTo(json);
    assertFails(() -> StreamOffset.parse(json.replace(":1,", ":2,")), "later release");
  }
}
