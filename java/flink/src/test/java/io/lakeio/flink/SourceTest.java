package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeio.Field;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import io.lakeio.Type;
import io.lakeio.Writer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SourceTest extends FlinkFixture {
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
  void aHintReadsAnOlderSnapshot() {
    String query = "SELECT name FROM t /*+ OPTIONS('scan.snapshot-id' = '%s') */ WHERE id = 7";
    assertThat(sql(String.format(query, 1))).containsExactly(Row.of("old7"));
    assertThat(sql(String.format(query, 0))).isEmpty();
    assertRefused(String.format(query, 99), "NotFound", "99");
    assertRefused(String.format(query, "soon"), "scan.snapshot-id");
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
  void aTableThatChangedItsTypesSincePlanningIsNotMisread() {
    DataStream<Row> rows = tables.toDataStream(tables.sqlQuery("SELECT id FROM t"));
    lake.dropTable("t");
    List<Field> columns = List.of(Field.of("id", Type.DATE));
    try (Writer writer = lake.createTable("t", TableDefinition.of(columns)).newWriter()) {
      writer.column(0).appendInt(1);
      writer.endRow();
      writer.commit();
    }
    assertThat(causes(catchThrowable(() -> rows.executeAndCollect(1))))
        .contains("planned for", "id: date");
  }
}
