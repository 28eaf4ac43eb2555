package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CompactionsTest extends WriteFixture {
  @Test
  void eachTaskCompactsAShareOfTheChosenPartitions() {
    create("id BIGINT, p BIGINT, v INT", "p", SUMS.replace("'id'", "'id,p'"));
    sql("INSERT INTO t SELECT id, id % 2, 1 FROM range(100)");
    sql("INSERT INTO t SELECT id, id % 2, 1 FROM range(100)");
    assertThat(liveFiles()).hasSize(16);

    assertThat(Compactions.run(spark, "lake.default.t", "p = 1", true)).isEqualTo(2 + 2);
    assertThat(liveFiles()).hasSize(12);
    Compactions.run(spark, "t", null, true);
    assertThat(liveFiles()).hasSize(8);
    assertThat(rows("SELECT v, count(*) FROM t GROUP BY v")).containsExactly("2|100");

    assertFails(() -> Compactions.run(spark, "t", "q = 1", true), "InvalidInput", "\"q\"");
    assertFails(() -> Compactions.run(spark, "`t$files`", null, true), "not a table");
  }
}
