package io.lakeio;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ParquetFilesTest extends LakeFixture {
  private final ParquetFiles files = new ParquetFiles(Map.of());

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  @Test
  void aCommittedFileReadsBack() {
    try (Writer writer = files.newWriter(path("a.parquet"), ORDERS, "zstd")) {
      add(writer, 1, "one");
      add(writer, 2, "two");
      assertThat(writer.commit().id()).isZero();
    }
    ParquetScan scan = files.newScan(List.of(path("a.parquet")));
    List<Field> columns = scan.describe(1);
    assertThat(columns).extracting(Field::name).containsExactly("id", "note");
    List<Split> splits = scan.select(List.of("note")).limit(1).plan(columns);
    assertThat(splits).hasSize(1);
    assertThat(rows(files.read(splits.get(0).text()))).containsExactly(row("one"));
  }

  @Test
  void aChangeFailsTheWholeFile() {
    try (Writer writer = files.newWriter(path("out/a.parquet"), ORDERS, "")) {
      add(writer, 1, "one");
      assertThatThrownBy(() -> writer.endRow(Change.DELETE)).hasMessageContaining("only inserts");
      assertThatThrownBy(writer::commit).isInstanceOf(LakeException.InvalidInput.class);
    }
    assertThat(folder.resolve("out")).isEmptyDirectory();
  }
}
