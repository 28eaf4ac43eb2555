package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Alteration;
import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Table;
import io.lakeio.Type;
import io.lakeio.Version;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StreamingSourceTest extends SourceFixture {
  private static final String CHECKPOINTS = "execution.checkpointing.interval=100 ms";
  private static final String RESTARTS = "restart-strategy.type=exponential-delay";

  @BeforeEach
  void createTable() {
    sql("CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, v INT) WITH ('write-only' = 'true')");
  }

  @Test
  void theSnapshotIsFollowedByEveryChangeThroughAltersAndRenames() throws Exception {
    commit("t", Row.of(1, 10), Row.of(2, 20));
    commit("t", Row.of(1, 11));
    assertThat(tables.explainSql("SELECT SUM(v) FROM t")).doesNotContain("ChangelogNormalize");
    Follower rows = follow("SELECT * FROM t" + hint());
    rows.expect(Row.of(1, 11), Row.of(2, 20));

    commit("t", Row.of(1, 12), Row.of(2, 20));
    assertThat(rows.next(2)).containsExactly(before(1, 11), after(1, 12));
    try (Table table = lake.table("t")) {
      table.compact(true);
      table.alter(
          List.of(
              Alteration.renameColumn("v", "w"), Alteration.addColumn(Field.of("v", Type.STRING))));
    }
    lake.renameTable("t", "u");
    commit("u", delete(2, null, null), Row.of(3, 30, "new"));
    rows.expect(delete(2, 20), Row.of(3, 30));

    withTable("u", table -> table.history().rollback(Version.snapshot(1)));
    rows.expect(before(1, 12), after(1, 10), Row.of(2, 20), delete(3, 30));
  }

  @Test
  void eachModeStartsWhereItSays() throws Exception {
    commit("t", Row.of(1, 1));
    commit("t", Row.of(1, 2));
    long compacted = withTable("t", table -> table.compact(true)).time().toEpochMilli();
    withTable("t", table -> table.history().createTag("three"));
    await("the clock has moved on", () -> System.currentTimeMillis() > compacted);
    commit("t", Row.of(1, 4));
    String end = "scan.end-snapshot-id=5";
    Follower latest = follow("SELECT v FROM t" + hint("scan.mode=latest", end));
    commit("t", Row.of(1, 5));
    commit("t", Row.of(1, 6));
    assertThat(latest.next(2)).containsExactly(before(4), after(5));

    assertThat(changes("scan.snapshot-id=2", end)).isEqualTo("-U1 +U2 -U2 +U4 -U4 +U5");
    assertThat(changes("scan.mode=from-snapshot-full", "scan.snapshot-id=4", end))
        .isEqualTo("+I4 -U4 +U5");
    assertThat(changes("scan.tag-name=three", end)).isEqualTo("+I2 -U2 +U4 -U4 +U5");
    assertThat(changes("scan.mode=compacted-full", end)).isEqualTo("+I2 -U2 +U4 -U4 +U5");
    assertThat(changes("scan.timestamp-millis=" + (compacted + 1), end))
        .isEqualTo("-U2 +U4 -U4 +U5");
    assertThat(changes("scan.timestamp-millis=0", "scan.end-snapshot-id=2"))
        .isEqualTo("+I1 -U1 +U2");
    assertThat(changes("incremental-between=three,5")).isEqualTo("-U2 +U4 -U4 +U5");
    assertThat(changes("scan.bounded=true")).isEqualTo("+I6");
    assertRefused("SELECT v FROM t" + hint(end), "starts at snapshot 6", "cannot end at 5");
  }

  private String changes(String... options) {
    List<String> changes = new ArrayList<>();
    for (Row row : sql("SELECT v FROM t" + hint(options))) {
      changes.add(row.getKind().shortString() + row.getField(0));
    }
    return String.join(" ", changes);
  }

  @Test
  void aStartThatHasExpiredStopsTheJobAndNeverStartsLater() {
    commit("t", Row.of(1, 1));
    commit("t", Row.of(1, 2));
    commit("t", Row.of(1, 3));
    assertThat(expire("t")).isEqualTo(2);
    configure(RESTARTS);
    for (String start :
        List.of("scan.snapshot-id=1", "scan.snapshot-id=3", "scan.timestamp-millis=0")) {
      assertRefused("SELECT * FROM t" + hint(start), "SnapshotExpired");
    }
    assertRefused("SELECT * FROM t" + hint("scan.snapshot-id=9"), "NotFound");
  }

  /** The many rows put the halves of some updates in different batches. */
  @Test
  void aFilterThatKeepsHalfAnUpdateGivesADeleteOrAnInsert() throws Exception {
    int keys = 45_000;
    List<Row> first = new ArrayList<>();
    List<Row> second = new ArrayList<>();
    List<Row> expected = new ArrayList<>();
    for (int id = 0; id < keys; id++) {
      int old = id % 3 == 1 ? -1 : id + 1;
      int now = id % 3 == 0 ? -1 : id + 2;
      first.add(Row.of(id, old));
      second.add(Row.of(id, now));
      if (old > 0) {
        expected.add(now > 0 ? before(old) : delete(old));
      }
      if (now > 0) {
        expected.add(old > 0 ? after(now) : Row.of(now));
      }
    }
    sql("CREATE TABLE single (id INT PRIMARY KEY NOT ENFORCED, v INT) WITH ('bucket' = '1')");
    commit("single", first);
    commit("single", second);
    String query = "SELECT v FROM single" + hint("incremental-between=1,2") + "WHERE v > 0";
    assertThat(tables.explainSql(query)).contains("filter=[>(v, 0)]");
    assertThat(sql(query)).isEqualTo(expected);
  }

  @Test
  void aRowThatLeavesAFilterLeavesAnUpsertSink() throws Exception {
    commit("t", Row.of(1, 10));
    commit("t", Row.of(1, -1));
    String query = "SELECT * FROM t" + hint("incremental-between=0,2") + "WHERE v > 0";
    Schema keyed = Schema.newBuilder().primaryKey("id").build();
    assertThat(
            tables
                .toChangelogStream(tables.sqlQuery(query), keyed, ChangelogMode.upsert())
                .executeAndCollect(5))
        .containsExactly(Row.of(1, 10), delete(1, 10));
  }

  @Test
  void aParallelismOfItsOwnKeepsTheOrderOfAKey() {
    StringBuilder expected = new StringBuilder("+I0");
    commit("t", Row.of(1, 0));
    for (int v = 1; v < 10; v++) {
      commit("t", Row.of(1, v));
      expected.append(" -U").append(v - 1).append(" +U").append(v);
    }
    assertThat(changes("incremental-between=0,10", "scan.parallelism=3"))
        .isEqualTo(expected.toString());
  }

  @Test
  void removalsFromAKeylessTableStopAStreamUnlessItChoosesOtherwise() throws Exception {
    sql("CREATE TABLE log (n INT)");
    commit("log", Row.of(1), Row.of(2));
    configure(RESTARTS);
    Follower strict = follow("SELECT * FROM log" + hint());
    strict.expect(Row.of(1), Row.of(2));
    commit("log", Row.of(3));
    withTable("log", table -> table.compact(true));
    strict.expect(Row.of(3));
    long removal = withTable("log", table -> table.delete(Filter.sql("n = 2"))).id();
    assertThat(strict.failure()).contains("snapshot " + removal, "scan.removed-rows", "'ignore'");

    String all = "incremental-between=0," + commit("log", Row.of(4));
    assertThat(sql("SELECT * FROM log" + hint(all, "scan.removed-rows=ignore")))
        .containsExactlyInAnyOrder(Row.of(1), Row.of(2), Row.of(3), Row.of(4));
    assertThat(sql("SELECT * FROM log" + hint(all, "scan.removed-rows=retract")))
        .containsExactly(Row.of(1), Row.of(2), Row.of(3), delete(2), Row.of(4));
  }

  @Test
  void aConsumerKeepsWhatItNeedsAndTheNextJobResumesFromIt() throws Exception {
    commit("t", Row.of(1, 1));
    commit("t", Row.of(1, 2));
    String query = "SELECT v FROM t" + hint("consumer-id=etl");
    configure(CHECKPOINTS);
    follow(query).expect(Row.of(2));
    await("the position is stored", () -> consumer("t", "etl").equals(OptionalLong.of(2)));
    TestCluster.cancelJobs();

    commit("t", Row.of(1, 3));
    commit("t", Row.of(1, 4));
    withTable("t", table -> table.compact(true));
    assertThat(expire("t")).isEqualTo(1);
    assertThat(changes("consumer-id=etl", "scan.end-snapshot-id=5")).isEqualTo("-U2 +U3 -U3 +U4");
    await("the last checkpoint counts", () -> consumer("t", "etl").equals(OptionalLong.of(5)));
    assertThat(expire("t")).isEqualTo(3);
    assertThat(
            changes("consumer-id=etl", "consumer.ignore-progress=true", "scan.end-snapshot-id=5"))
        .isEqualTo("+I4");
  }

  /** Two of the three readers never get a split, and each commit's rows are newest first. */
  @Test
  void watermarksAdvanceByCommitAndIdleReadersDoNotStallThem() throws Exception {
    sql(
        "CREATE TABLE clicks (who INT, at_time TIMESTAMP(3), WATERMARK FOR at_time AS at_time)"
            + " WITH ('bucket-key' = 'who', 'bucket' = '1')");
    configure("parallelism.default=3", "pipeline.auto-watermark-interval=1 ms");
    commit("clicks", clicks(0, 25_000));
    Follower windows =
        follow(
            "SELECT TUMBLE_START(at_time, INTERVAL '10' SECOND), COUNT(*) FROM clicks"
                + hint()
                + "GROUP BY TUMBLE(at_time, INTERVAL '10' SECOND)");
    windows.expect(window(0), window(10));
    commit("clicks", clicks(25_000, 41_000));
    windows.expect(window(20), window(30));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aSourceWithAnIdleTimeoutLetsAnothersWatermarkPass(boolean ofTheTable) throws Exception {
    for (String name : List.of("busy", "quiet")) {
      sql(
          "CREATE TABLE "
              + name
              + " (who INT, at_time TIMESTAMP(3), WATERMARK FOR at_time AS at_time)");
    }
    if (ofTheTable) {
      sql("ALTER TABLE quiet SET ('scan.watermark.idle-timeout' = '100 ms')");
    } else {
      configure("table.exec.source.idle-timeout=100 ms");
    }
    Follower windows =
        follow(
            "SELECT TUMBLE_START(at_time, INTERVAL '10' SECOND), COUNT(*) FROM"
                + (" (SELECT * FROM busy" + hint() + "UNION ALL SELECT * FROM quiet)")
                + " GROUP BY TUMBLE(at_time, INTERVAL '10' SECOND)");
    commit("busy", clicks(0, 11_000));
    windows.expect(window(0));
  }

  @Test
  void metricsCountRowsBytesAndLag() throws Exception {
    Follower rows = follow("SELECT * FROM t" + hint("scan.mode=latest"));
    commit("t", Row.of(1, 1), Row.of(2, 2), Row.of(3, 3));
    rows.next(3);
    assertThat(TestMetrics.sum("Source: t", "numRecordsIn")).isEqualTo(3);
    assertThat(TestMetrics.sum("Source: t", "currentFetchEventTimeLag")).isPositive();
    await("bytes are counted", () -> TestMetrics.sum("Source: t", "numBytesIn") > 0);
    await("it has caught up", () -> TestMetrics.sum("Source: t", "snapshotsBehind") == 0);
  }

  @Test
  void aDroppedColumnStopsTheJobOnlyIfItIsRead() throws Exception {
    sql("CREATE TABLE wide (id INT PRIMARY KEY NOT ENFORCED, doomed INT, unread INT)");
    commit("wide", Row.of(1, 1, 1));
    configure(RESTARTS);
    Follower rows = follow("SELECT doomed FROM wide" + hint());
    rows.expect(Row.of(1));
    try (Table table = lake.table("wide")) {
      table.alter(List.of(Alteration.dropColumn("unread")));
      commit("wide", Row.of(1, 2));
      rows.expect(before(1), after(2));
      table.alter(List.of(Alteration.dropColumn("doomed")));
    }
    commit("wide", Row.of(2));
    assertThat(rows.failure()).contains("Conflict", "doomed");
  }

  @Test
  void aBucketKeyKeepsTheOrderOfArrival() throws Exception {
    sql("CREATE TABLE topic (k INT, n INT) WITH ('bucket-key' = 'k', 'bucket' = '3')");
    Follower rows = null;
    for (int round = 0; round < 4; round++) {
      List<Row> written = new ArrayList<>();
      for (int n = 100 * round; n < 100 * round + 100; n++) {
        written.add(Row.of(n % 7, -n));
      }
      commit("topic", written);
      rows = round == 1 ? follow("SELECT * FROM topic" + hint()) : rows;
    }
    String narrow = "SELECT * FROM topic" + hint("scan.parallelism=1") + "WHERE MOD(n, 999) < 1";
    for (List<Row> read : List.of(rows.next(400), follow(narrow).next(400), batch(narrow))) {
      assertThat(read.stream().filter(row -> row.getField(0).equals(3)))
          .map(row -> -row.<Integer>getFieldAs(1))
          .hasSize(57)
          .isSorted();
    }
  }

  private static List<Row> clicks(long fromMillis, long toMillis) {
    List<Row> rows = new ArrayList<>();
    for (long time = toMillis - 1; time >= fromMillis; time--) {
      rows.add(Row.of(1, time));
    }
    return rows;
  }

  private static Row window(int second) {
    return Row.of(LocalDateTime.of(1970, 1, 1, 0, 0, second), 10_000L);
  }

  @Test
  void optionsThatDisagreeAreRefusedAtPlanning() {
    assertUnplanned("both choose", "scan.snapshot-id=1", "scan.tag-name=a");
    assertUnplanned("contradicts", "scan.mode=latest", "scan.timestamp-millis=1");
    assertUnplanned("needs 'scan.snapshot-id'", "scan.mode=from-snapshot");
    assertUnplanned("two snapshots or tags", "incremental-between=3");
    assertUnplanned("swap", "incremental-between=3,2");
    assertUnplanned("consumer-id", "incremental-between=1,2", "consumer-id=a");
    assertUnplanned("at least 4", "scan.snapshot-id=4", "scan.end-snapshot-id=3");
    assertUnplanned("has an end already", "scan.bounded=true", "scan.end-snapshot-id=3");
    assertUnplanned("'scan.parallelism' must be at least 1", "scan.parallelism=0");
    assertUnplanned("would repeat the keys", "scan.removed-rows=ignore");
  }

  private void assertUnplanned(String phrase, String... options) {
    assertRefused("EXPLAIN SELECT * FROM t" + hint(options), "ValidationException", phrase);
  }
}
