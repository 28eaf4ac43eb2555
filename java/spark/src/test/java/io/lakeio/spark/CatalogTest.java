package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CatalogTest extends SparkFixture {
  @Test
  void aNewTableIsEmpty() {
    sql("CREATE TABLE t (id INT, v STRING) TBLPROPERTIES ('primary-key' = 'id')");
    assertThat(rows("SELECT * FROM t")).isEmpty();
    assertThat(rows("SELECT count(*) FROM t")).containsExactly("0");
  }
}
