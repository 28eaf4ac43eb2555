package io.lakeio.flink;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeio.Field;
import io.lakeio.Snapshot;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import io.lakeio.Type;
import io.lakeio.Writer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SourceTest extends SourceFixture {
  private static final int ROWS = 30_000;

  @BeforeEach
  void fillTable() {
    sql("CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, name STRING, pair ROW<n INT, s STRING>)");
    write(ROWS, "old");
    write(ROWS / 2, "new");
  }

  private void write(int rows, String name) {
    try (Table table = lake.table("t");
        Writer writer = table.newWriter()) {
      for (int id = 0; id < rows; id++) {
        writer.column(0).appendInt(id);
        writer.column(1).appendString(name + id);
        writer.column(2).child(0).appendInt(id);
        writer.column(2).child(1).appendString(name);
        writer.column(2).endNested();
        writer.endRow();
      }
      writer.commit();
    }
  }

  private static String name(int id) {
    return id < ROWS / 2 ? "new" : "old";
  }

  @Test
  void projectionsAndLimitsArePushedDown() {
    configure("execution.runtime-mode=batch");
    assertThat(tables.explainSql("SELECT name FROM t LIMIT 3"))
        .contains("project=[name]", "limit=[3]");
    assertThat(sql("SELECT name FROM t LIMIT 3")).hasSize(3);
    assertThat(sql("SELECT pair.s, name FROM t WHERE id = 7"))
        .containsExactly(Row.of("new", "new7"));
    assertThat(sql("SELECT COUNT(*) FROM t")).containsExactly(Row.of((long) ROWS));
  }

  @Test
  void aScanThatThePlannerSharesHasTheColumnsOfEachUse() {
    assertThat(
            batch(
                "SELECT MAX(name) FROM t UNION ALL SELECT MAX(pair.s) FROM t"
                    + " UNION ALL SELECT CAST(MAX(id) AS STRING) FROM t"))
        .containsExactlyInAnyOrder(Row.of("old29999"), Row.of("old"), Row.of("29999"));
  }

  @Test
  void aFilterNeverOpensTheFilesOfOtherPartitions() throws IOException {
    sql("CREATE TABLE p (n INT, part STRING) PARTITIONED BY (part)");
    commit("p", Row.of(1, "gone"));
    try (Stream<Path> files = Files.walk(folder)) {
      files.filter(file -> file.toString().endsWith(".parquet")).forEach(f -> f.toFile().delete());
    }
    commit("p", Row.of(2, "kept"), Row.of(3, "kept"));
    String query = "SELECT n FROM p" + hint("scan.bounded=true");
    assertThat(sql(query + "WHERE part = 'kept' AND MOD(n, 2) = 0")).containsExactly(Row.of(2));
    assertRefused(query, ".parquet");
  }

  @Test
  void hintsChooseTheSnapshotOfABatchRead() {
    configure("execution.runtime-mode=batch");
    withTable("t", table -> table.history().createTag("first", 1));
    String query = "SELECT name FROM t %s WHERE id = 7";
    for (String option : List.of("scan.snapshot-id=1", "scan.tag-name=first")) {
      assertThat(sql(String.format(query, hint(option)))).containsExactly(Row.of("old7"));
    }
    Snapshot compacted = withTable("t", table -> table.compact(true));
    write(8, "later");
    assertThat(sql(String.format(query, hint("scan.mode=compacted-full"))))
        .containsExactly(Row.of("new7"));
    String time = "scan.timestamp-millis=" + (compacted.time().toEpochMilli() - 1);
    assertThat(sql(String.format(query, hint(time)))).containsExactly(Row.of("new7"));
    assertThat(sql(String.format(query, hint("scan.snapshot-id=0")))).isEmpty();
    assertRefused(String.format(query, hint("scan.snapshot-id=99")), "NotFound", "99");
    assertRefused(String.format(query, hint("scan.snapshot-id=soon")), "scan.snapshot-id");
  }

  @Test
  void anIncrementHasEachChangedKeyOnceThoughItsMiddleHasExpired() {
    sql("CREATE TABLE k (id INT PRIMARY KEY NOT ENFORCED, v INT)");
    commit("k", Row.of(1, 1), Row.of(2, 1), Row.of(3, 1));
    withTable("k", table -> table.history().createTag("monday"));
    commit("k", Row.of(1, 2), Row.of(4, 2), delete(2, 1));
    commit("k", Row.of(1, 3));
    withTable("k", table -> table.history().createTag("tuesday"));
    commit("k", Row.of(1, 4));
    assertThat(expire("k")).isPositive();
    assertThat(batch("SELECT * FROM k" + hint("incremental-between=monday,tuesday")))
        .containsExactlyInAnyOrder(Row.of(1, 3), Row.of(4, 2));
  }

  @Test
  void aDataStreamReadsABucketInSeveralSplits() throws Exception {
    withTable("t", table -> table.rescale(1));
    LakeSource source =
        LakeSource.builder(lakeSettings, "t")
            .option("scan.bounded", "true")
            .option("source.split.target-size", "32 kb")
            .columns("name", "id")
            .filter("id >= 10")
            .build();
    assertThat(source.plan(1)).hasSizeGreaterThan(1);
    configure("execution.runtime-mode=batch");
    List<Integer> ids =
        streams
            .fromSource(source, WatermarkStrategy.noWatermarks(), "t")
            .map(row -> row.getInt(1))
            .executeAndCollect(2 * ROWS);
    assertThat(ids.stream().sorted())
        .isEqualTo(IntStream.range(10, ROWS).boxed().collect(toList()));
  }

  @Test
  void theBuilderRefusesWhatIsWrongBeforeAJobStarts() {
    Supplier<LakeSource.Builder> builder = () -> LakeSource.builder(lakeSettings, "t");
    assertThatThrownBy(() -> builder.get().option("scan.mood", "latest"))
        .hasMessageContaining("scan.mode");
    assertThatThrownBy(builder.get().columns("nmae")::build).hasMessageContaining("'nmae'");
    assertThatThrownBy(builder.get().filter("nmae = 1")::build).hasMessageContaining("nmae");
  }

  @Test
  void valuesThatAnOperatorKeepsOutliveTheirBatch() {
    configure("execution.runtime-mode=batch", "pipeline.object-reuse=true");
    Row result = sql("SELECT ARRAY_AGG(pair), MIN(name), MAX(name) FROM t").get(0);
    Row[] pairs = result.getFieldAs(0);
    Arrays.sort(pairs, Comparator.comparing(pair -> pair.<Integer>getFieldAs(0)));
    assertThat(pairs)
        .isEqualTo(
            IntStream.range(0, ROWS).mapToObj(id -> Row.of(id, name(id))).toArray(Row[]::new));
    assertThat(Row.project(result, new int[] {1, 2})).isEqualTo(Row.of("new0", "old29999"));
  }

  @Test
  void aTableThatWasReplacedSincePlanningIsNotMisread() {
    DataStream<Row> rows = tables.toChangelogStream(tables.sqlQuery("SELECT id FROM t"));
    lake.dropTable("t");
    List<Field> columns = List.of(Field.of("id", Type.DATE));
    try (Writer writer = lake.createTable("t", TableDefinition.of(columns)).newWriter()) {
      writer.column(0).appendInt(1);
      writer.endRow();
      writer.commit();
    }
    assertThat(causes(catchThrowable(() -> rows.executeAndCollect(1)))).contains("NotFound");
  }
}
