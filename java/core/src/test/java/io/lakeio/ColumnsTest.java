package io.lakeio;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ColumnsTest extends LakeFixture {
  private static final long SEED = 20130101;

  private static List<Field> everyType() {
    List<Type> types =
        new ArrayList<>(
            List.of(
                Type.BOOLEAN,
                Type.INT8,
                Type.INT16,
                Type.INT32,
                Type.INT64,
                Type.FLOAT,
                Type.DOUBLE,
                Type.decimal(9, 2),
                Type.decimal(38, 10),
                Type.STRING,
                Type.BINARY,
                Type.fixed(3),
                Type.DATE));
    for (Type.Unit unit : Type.Unit.values()) {
      types.addAll(List.of(Type.time(unit), Type.timestamp(unit, ""), Type.timestamp(unit, "UTC")));
    }
    Type point =
        Type.struct(
            List.of(
                Field.of("x", Type.INT32).withNullable(false),
                Field.of("ok", Type.BOOLEAN),
                Field.of("label", Type.STRING).withNullable(false).withMetadata("ü", "😀")));
    Type points = Type.list(Field.of("element", point));
    Type routes =
        Type.map(
            Field.of("key", Type.INT64).withMetadata("of", "key"),
            Field.of("value", points).withNullable(false));
    types.addAll(List.of(point, points, routes));

    List<Field> fields = new ArrayList<>(List.of(ORDERS.get(0)));
    types.forEach(type -> fields.add(Field.of("c" + fields.size(), type).withMetadata("k", "")));
    return fields;
  }

  @Test
  void everyTypeSurvivesWritingAndResumingAnywhere() {
    List<Field> fields = everyType();
    Table table = lake.createTable("types", TableDefinition.of(fields));
    assertThat(table.describe().definition().columns()).isEqualTo(fields);

    Random random = new Random(SEED);
    List<List<Object>> written = new ArrayList<>();
    try (Writer writer = table.newWriter()) {
      for (int row = 0; row < 9000; row++) {
        written.add(
            IntStream.range(0, fields.size())
                .mapToObj(i -> Values.appendRandom(writer.column(i), random))
                .collect(toList()));
        writer.endRow();
      }
      writer.commit();
    }

    List<String> splits = table.scan().splits();
    assertThat(splits).hasSize(1);
    for (int skip : new int[] {0, 3, 8195, 9000}) {
      assertThat(rows(lake.read(splits.get(0), skip)))
          .as("seed %d, after %d rows", SEED, skip)
          .isEqualTo(written.subList(skip, written.size()));
    }
  }

  @Test
  void aValueThatItsColumnWouldChangeIsRefused() {
    List<Field> fields =
        List.of(
            Field.of("price", Type.decimal(4, 2)), Field.of("code", Type.fixed(2)), ORDERS.get(1));
    try (Writer writer = lake.createTable("t", TableDefinition.of(fields)).newWriter()) {
      assertThatThrownBy(() -> writer.column(0).appendDecimal(new BigDecimal("1.234")))
          .hasMessageContainingAll("price", "rounding");
      assertThatThrownBy(() -> writer.column(0).appendDecimal(new BigDecimal("1e40")))
          .hasMessageContaining("price");
      assertThatThrownBy(() -> writer.column(0).appendLong(1))
          .hasMessageContaining("decimal(4, 2)");
      assertThatThrownBy(() -> writer.column(1).appendBytes(new byte[3], 0, 3))
          .hasMessageContainingAll("code", "3 bytes");
      assertThatThrownBy(() -> writer.column(2).appendString("\ud83d"))
          .hasMessageContaining("surrogate");

      writer.column(0).appendUnscaledLong(10_000);
      writer.column(1).appendNull();
      writer.column(2).appendNull();
      writer.endRow();
      assertThatThrownBy(writer::commit)
          .isInstanceOf(LakeException.InvalidInput.class)
          .hasMessageContaining("price");
    }
  }

  @Test
  void anUnfinishedRowIsNeverCommitted() {
    Table table = createOrders();
    try (Writer writer = table.newWriter()) {
      add(writer, 1, "whole");
      writer.column(0).appendLong(2);
      assertThatThrownBy(writer::commit).hasMessageContaining("\"id\"");
      assertThatThrownBy(writer::endRow).hasMessageContaining("\"note\"");
    }
    assertThat(table.scan().count()).isZero();
  }

  @Test
  void readsOutsideAColumnAreRefused() {
    try (BatchStream stream = createOrders(1).scan().read();
        Batch batch = stream.next()) {
      assertThatThrownBy(() -> batch.column(0).getLong(1))
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> batch.column(2)).isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> batch.column(1).getLong(0)).hasMessageContaining("string");
    }
  }
}
