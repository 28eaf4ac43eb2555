package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** What the tests of writing share. */
abstract class WriteFixture extends SparkFixture {
  static final String KEYED = "'primary-key' = 'id'";
  static final String SUMS =
      KEYED + ", 'merge-engine' = 'aggregation', 'fields.v.aggregate-function' = 'sum'";
  static final String KEYLESS = "'bucket' = '-1'";

  /** Makes the table {@code t}, which is not compacted behind a test's back. */
  void create(String columns, String properties) {
    create(columns, "", properties);
  }

  void create(String columns, String partitioning, String properties) {
    sql(
        "CREATE TABLE t (%s) %s TBLPROPERTIES (%s, 'write-only' = 'true')"
            .formatted(
                columns,
                partitioning.isEmpty() ? "" : "PARTITIONED BY (" + partitioning + ")",
                properties));
  }

  void assertRows(String... expected) {
    assertThat(rows("SELECT * FROM t")).containsExactlyInAnyOrder(expected);
  }

  List<String> liveFiles() {
    return rows("SELECT path FROM `t$files`");
  }

  /** The data files of all tables, whether or not a snapshot has them. */
  long storedFiles() {
    try (Stream<Path> paths = Files.walk(Path.of(warehouse()))) {
      return paths.filter(path -> path.toString().endsWith(".parquet")).count();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
