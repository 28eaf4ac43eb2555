package io.lakeio;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a new lake, and fails the test if it leaves a handle open. */
abstract class LakeFixture {
  static final List<Field> ORDERS =
      List.of(Field.of("id", Type.INT64).withNullable(false), Field.of("note", Type.STRING));

  @TempDir Path folder;
  Lake lake;
  private long handlesBefore;

  @BeforeEach
  void connect() {
    handlesBefore = LibraryInfo.get().handles();
    lake = Lake.connect(Map.of("warehouse", folder.resolve("lake").toString()));
  }

  @AfterEach
  void closeAndCountHandles() {
    lake.close();
    assertThat(LibraryInfo.get().handles()).isEqualTo(handlesBefore);
  }

  Table createOrders() {
    return lake.createTable("orders", TableDefinition.of(ORDERS).withPrimaryKey(List.of("id")));
  }

  Table createOrders(int rows) {
    Table table = createOrders();
    try (Writer writer = table.newWriter()) {
      for (int id = 0; id < rows; id++) {
        add(writer, id, "note " + id);
      }
      writer.commit();
    }
    return table;
  }

  static void add(Writer writer, long id, String note) {
    writer.column(0).appendLong(id);
    writer.column(1).appendString(note);
    writer.endRow();
  }

  /** Reads and closes a stream. */
  static List<List<Object>> rows(BatchStream stream) {
    List<List<Object>> rows = new ArrayList<>();
    try (stream) {
      for (Batch next = stream.next(); next != null; next = stream.next()) {
        try (Batch batch = next) {
          for (int row = 0; row < batch.size(); row++) {
            List<Object> values = new ArrayList<>();
            for (int i = 0; i < stream.columns().size(); i++) {
              values.add(Values.read(batch.column(i), row));
            }
            rows.add(values);
          }
        }
      }
    }
    return rows;
  }

  static List<Object> row(Object... values) {
    return Arrays.asList(values);
  }
}
