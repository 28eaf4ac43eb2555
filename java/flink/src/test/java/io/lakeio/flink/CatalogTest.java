package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.List;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

class CatalogTest extends FlinkFixture {
  @Test
  void databasesAndTablesComeAndGo() {
    sql("CREATE DATABASE shop");
    sql("CREATE DATABASE IF NOT EXISTS shop");
    assertRefused("CREATE DATABASE shop", "already exists");
    sql("CREATE TABLE shop.orders (id INT)");
    sql("CREATE TABLE IF NOT EXISTS shop.orders (other STRING)");
    assertRefused("CREATE TABLE shop.orders (id INT)", "already exists");
    assertRefused("CREATE TABLE nowhere.orders (id INT)", "nowhere does not exist");
    assertThat(sql("SHOW DATABASES")).containsExactly(Row.of("default"), Row.of("shop"));
    assertThat(sql("SHOW TABLES FROM shop")).containsExactly(Row.of("orders"));

    sql("DROP TABLE shop.orders");
    sql("DROP TABLE IF EXISTS shop.orders");
    assertRefused("DROP TABLE shop.orders", "does not exist");
    sql("CREATE TABLE shop.items (id INT)");
    assertRefused("DROP DATABASE shop", "not empty");
    sql("DROP DATABASE shop CASCADE");
    sql("DROP DATABASE IF EXISTS shop");
    assertRefused("DROP DATABASE shop", "does not exist");
    assertThat(lake.databases()).containsExactly("default");
  }

  @Test
  void aRefusedCascadeKeepsTheTables() {
    sql("CREATE TABLE t (id INT)");
    sql("USE CATALOG default_catalog");
    assertRefused("DROP DATABASE lake.`default` CASCADE", "InvalidInput");
    assertThat(lake.tables("default")).containsExactly("default.t");
  }

  @Test
  void keysOptionsAndCommentsAreKept() {
    sql(
        "CREATE TABLE t (a INT COMMENT 'it''s a', b STRING, c INT, PRIMARY KEY (b, a) NOT ENFORCED)"
            + " COMMENT 'the table' WITH ('bucket' = '7')");
    assertThat(sql("SHOW CREATE TABLE t").get(0).<String>getFieldAs(0))
        .contains(
            "`a` INT NOT NULL COMMENT 'it''s a'",
            "PRIMARY KEY (`b`, `a`)",
            "COMMENT 'the table'",
            "'bucket' = '7'");
    assertThat(lake.table("t").describe().buckets()).isEqualTo(7);
  }

  @Test
  void whatIsNotBuiltIsRefusedByName() {
    sql("CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, v INT)");
    assertRefused("ALTER TABLE t ADD w INT", "support ALTER TABLE");
    assertRefused("ALTER TABLE t SET ('bucket' = '2')", "support ALTER TABLE");
    assertRefused("ALTER TABLE t RENAME TO u", "support ALTER TABLE ... RENAME");
    assertRefused("CREATE TABLE u (a INT, b AS a + 1)", "support computed columns");
    assertRefused("CREATE TABLE u (a INT, b INT METADATA)", "support METADATA columns");
    assertRefused("CREATE TABLE u (a TIMESTAMP(3), WATERMARK FOR a AS a)", "support WATERMARK");
    assertRefused("CREATE TABLE u (a INT) DISTRIBUTED BY (a)", "support DISTRIBUTED");
    assertRefused("CREATE TABLE u AS SELECT INTERVAL '1' DAY AS pause", "INTERVAL", "column pause");
    assertRefused("CREATE VIEW u AS SELECT 1", "support CREATE VIEW");
    assertRefused("CREATE DATABASE d COMMENT 'x'", "support COMMENT");
    assertRefused("SELECT * FROM t /*+ OPTIONS('scan.mode' = 'latest') */", "hint 'scan.mode'");
    assertRefused("INSERT INTO t /*+ OPTIONS('bucket' = '2') */ VALUES (1, 1)", "hint 'bucket'");

    configure("execution.runtime-mode=batch");
    assertRefused("INSERT OVERWRITE t VALUES (1, 1)", "INSERT OVERWRITE");
    assertRefused("DELETE FROM t WHERE id = 1", "delete");
    assertThat(lake.tables("default")).containsExactly("default.t");
    assertThat(snapshots("t")).isZero();
  }

  @Test
  void theCoreValidatesOptions() {
    assertRefused(
        "CREATE TABLE t (a INT) WITH ('merge-engin' = 'x')", "InvalidInput", "merge-engine");
    assertRefused("CREATE CATALOG c WITH ('type' = 'lakeio')", "warehouse");
  }

  @Test
  void secretsStayOutOfErrorsOptionsAndPlans() {
    String options =
        "'type' = 'lakeio', 'warehouse' = '"
            + warehouse()
            + "',"
            + " 's3.access-key-id' = 'hunter2', 's3.secret-access-key' = 'hunter2'";
    assertThat(
            causes(
                catchThrowable(
                    () -> sql("CREATE CATALOG c WITH (" + options + ", 'thread' = '1')"))))
        .contains("threads")
        .doesNotContain("hunter2");

    sql("CREATE CATALOG d WITH (" + options + ")");
    sql("USE CATALOG d");
    sql("CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED)");
    String insert = "INSERT INTO t SELECT * FROM t";
    for (String text :
        List.of(
            sql("SHOW CREATE TABLE t").toString(),
            tables.explainSql(insert, ExplainDetail.JSON_EXECUTION_PLAN),
            tables.compilePlanSql(insert).asJsonString())) {
      assertThat(text).contains("id").doesNotContain("hunter2");
    }
  }
}
