package io.lakeio;

import static io.lakeio.Filter.column;
import static io.lakeio.Filter.compare;
import static io.lakeio.Filter.value;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The parts of the API that a cluster's jobs use. Their rules are tested in Go. */
class JobsTest extends LakeFixture {
  private static List<String> stage(Table table, long id, String note) {
    try (Writer writer = table.newWriter()) {
      add(writer, id, note);
      return List.of(writer.prepare().orElseThrow());
    }
  }

  @Test
  void aRefKeepsItsColumns() {
    Table table = createOrders(1);
    TableRef ref = table.describe().ref();
    lake.renameTable("orders", "shop.moved");
    table.alter(
        List.of(
            Alteration.renameColumn("note", "text"),
            Alteration.addColumn(Field.of("n", Type.INT32)),
            Alteration.widenColumn("n", Type.INT64),
            Alteration.moveColumn("n", ""),
            Alteration.setMetadata("n", Map.of("comment", "how many")),
            Alteration.setProperties(Map.of("owner", "sales"))));

    TableDefinition now = table.describe().definition();
    assertThat(now.columns().get(0))
        .isEqualTo(Field.of("n", Type.INT64).withMetadata("comment", "how many"));
    assertThat(now.properties()).isEqualTo(Map.of("owner", "sales"));
    assertThat(table.describe(Version.snapshot(1)).definition().columns()).isEqualTo(ORDERS);

    Table job = lake.table(ref);
    job.newCommit(stage(job, 1, "new")).run();
    assertThat(rows(job.scan().columns(List.of("note")).read()))
        .containsExactlyInAnyOrder(row("note 0"), row("new"));
  }

  @Test
  void aCommitHasAnIdAndMarks() {
    Table table = createOrders(3);
    List<String> staged = stage(table, 7, "only");
    assertThat(Writer.rowsOf(staged.get(0))).isEqualTo(1);
    assertThat(Writer.bytesOf(staged.get(0))).isPositive();
    table.newCommit(staged).overwrite().id("job").marks(List.of("mark")).run();
    assertThat(table.newCommit(stage(table, 8, "again")).id("job").run().id()).isEqualTo(2);
    assertThat(table.findCommit("mark").map(Snapshot::operation)).contains("overwrite");
    assertThat(table.findCommit("other")).isEmpty();
    assertThat(rows(table.scan().read())).containsExactly(row(7L, "only"));

    assertThatThrownBy(() -> table.newCommit(stage(table, 7, "stale")).update(1).run())
        .isInstanceOf(LakeException.Conflict.class);
  }

  @Test
  void changesComeInLanes() {
    Table table = createOrders(40);
    table.delete(compare(column("id"), "<", value(30)));
    List<List<Object>> changes = new ArrayList<>();
    for (Split split : table.scan().changesAfter(1).lanes(3, 2).plan()) {
      assertThat(split.lane()).isBetween(0, 1);
      assertThat(Split.parse(split.text()).snapshot()).isEqualTo(2);
      assertThat(split.time()).isAfter(Instant.EPOCH);
      changes.addAll(rows(lake.read(split.text(), 0)));
    }
    assertThat(changes).hasSize(30).contains(row(29L, "note 29", "-D", 2L));
    assertThat(table.scan().changesAfter(0).net().count()).isEqualTo(10);
  }

  @Test
  void getFindsKeys() {
    Table table = createOrders(100);
    Keys keys = new Keys(ORDERS.subList(0, 1));
    assertThat(rows(table.scan().get(keys))).isEmpty();
    for (long id : new long[] {5, 500, 5, 99}) {
      keys.column(0).appendLong(id);
      keys.endRow();
    }
    assertThat(rows(table.scan().get(keys)))
        .containsExactlyInAnyOrder(row(5L, "note 5"), row(99L, "note 99"));
  }

  @Test
  void historyIsManaged() {
    Table table = createOrders(2);
    History history = table.history();
    assertThat(history.createTag("eod")).isEqualTo(1);
    table.truncate();
    assertThat(table.scan().version(Version.tag("eod")).count()).isEqualTo(2);
    assertThat(table.describe(Version.asOf(Instant.MAX)).snapshot()).isEqualTo(2);
    assertThat(history.rollback(Version.tag("eod")).id()).isEqualTo(3);

    history.setConsumer("etl", 2);
    assertThat(history.consumer("etl")).hasValue(2);
    history.dropConsumer("etl");
    history.dropTag("eod");
    assertThat(history.consumer("etl")).isEmpty();
    assertThat(history.expireSnapshots(1, Duration.ZERO)).isEqualTo(2);

    stage(table, 9, "abandoned");
    assertThat(history.vacuum(null, false)).isEmpty();
    assertThat(history.vacuum(Duration.ZERO, false)).hasSize(1);
    table.rescale(2);
    assertThat(table.describe().buckets()).isEqualTo(2);
  }

  @Test
  void filtersTakeEveryKindOfValue() {
    Table table = createOrders(1);
    Map<Object, Object> less =
        Map.of(
            1.5f,
            new BigDecimal("1E+3"),
            false,
            true,
            "it's",
            "it's \"so\"",
            new byte[] {0x7f},
            new byte[] {(byte) 0x80},
            LocalDate.of(1, 1, 1),
            LocalDateTime.of(2026, 1, 31, 0, 0),
            LocalTime.MIDNIGHT,
            LocalTime.ofNanoOfDay(1),
            Instant.EPOCH,
            Instant.ofEpochSecond(0, 1));
    less.forEach(
        (a, b) -> {
          assertThat(table.scan().filter(compare(value(a), "<", value(b))).count()).isOne();
          assertThat(table.scan().filter(compare(value(b), "<", value(a))).count()).isZero();
        });
    assertThat(table.scan().filter(Filter.isNull(value(null))).count()).isOne();
  }

  @Test
  void compactDecimalsHashAsOthersDo() {
    Random random = new Random(1);
    for (int i = 0; i < 2000; i++) {
      long digits = random.nextLong() >> random.nextInt(Long.SIZE);
      assertThat(BucketHash.ofUnscaled(digits, i))
          .isEqualTo(BucketHash.ofDecimal(BigDecimal.valueOf(digits, 2), i));
    }
  }
}
