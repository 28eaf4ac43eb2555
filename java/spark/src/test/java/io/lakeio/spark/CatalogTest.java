package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeio.Alteration;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

class CatalogTest extends SparkFixture {
  private TableDefinition stored(String name) {
    try (Table table = lake.table(name)) {
      return table.describe().definition();
    }
  }

  @Test
  void databasesAreMadeListedAndDropped() {
    sql("CREATE DATABASE Shop");
    sql("CREATE DATABASE IF NOT EXISTS shop");
    assertThat(rows("SHOW DATABASES")).containsExactly("Shop", "default");
    assertRefused("CREATE DATABASE SHOP", "SCHEMA_ALREADY_EXISTS");
    assertRefused("CREATE DATABASE a.b", "do not nest");
    assertRefused("CREATE DATABASE c COMMENT 'x'", "only a name");
    assertRefused("CREATE TABLE nowhere.t (a INT)", "SCHEMA_NOT_FOUND");

    sql("CREATE TABLE shop.t (a INT)");
    sql("CREATE TABLE t (a INT)");
    assertRefused("DROP DATABASE shop", "SCHEMA_NOT_EMPTY");
    sql("DROP DATABASE shop CASCADE");
    assertRefused("DROP DATABASE default CASCADE", "default");
    assertThat(lake.databases()).containsExactly("default");
    assertThat(lake.tables("default")).containsExactly("default.t");
  }

  @Test
  void showCreateTableMakesTheSameTableAgain() {
    sql(
        """
        CREATE TABLE t (
          Id BIGINT COMMENT 'the key', ts TIMESTAMP, `the région` STRING, code VARCHAR(3),
          address STRUCT<zip: INT COMMENT 'postal'>, qty DECIMAL(9, 2) NOT NULL)
        USING lakeio PARTITIONED BY (`the région`, days(ts), truncate(10, Id), bucket(2, ID))
        COMMENT 'orders' OPTIONS ('write-only' = 'true')
        TBLPROPERTIES ('primary-key' = 'id, ts,the région', 'bucket' = '3', 'properties.team' = 'a')
        """);
    TableDefinition first = stored("t");
    assertThat(first.primaryKey()).containsExactly("Id", "ts", "the région");
    assertThat(first.partitionBy())
        .containsExactly("the région", "day(ts)", "truncate(10, Id)", "bucket(2, Id)");
    assertThat(first.options()).isEqualTo(Map.of("bucket", "3", "write-only", "true"));
    assertThat(first.properties()).containsEntry("team", "a").containsKey("owner");
    assertThat(rows("DESCRIBE EXTENDED t"))
        .contains("Id|bigint|the key", "code|varchar(3)|null", "Comment|orders|");

    String statement = rows("SHOW CREATE TABLE t").get(0);
    sql("DROP TABLE t");
    sql(statement);
    assertThat(stored("t")).usingRecursiveComparison().isEqualTo(first);
  }

  @Test
  void whatATableCannotHaveIsRefusedWithItsCause() {
    assertRefused("CREATE TABLE t (a INT) TBLPROPERTIES ('bukcet' = '2')", "bukcet", "bucket");
    assertRefused("CREATE TABLE t (a INT) TBLPROPERTIES ('primary-key' = 'b')", "\"b\"");
    assertRefused("CREATE TABLE t (a INT) LOCATION '" + folder + "'", "LOCATION");
    assertRefused("CREATE TABLE t (a ARRAY<INTERVAL YEAR>)", "a.element", "INTERVAL YEAR");
    assertRefused("CREATE TABLE t (a INT DEFAULT 1)", "default");
    assertRefused("CREATE TABLE t (a INT, b INT) PARTITIONED BY (bucket(2, a, b))", "bucket-key");
    assertRefused("CREATE TABLE t (a INT) PARTITIONED BY (days(a))", "does not apply");
    assertRefused("CREATE TABLE `a.b` (a INT)", "a.b");
    if (!spark.version().startsWith("3.")) {
      assertRefused("CREATE TABLE t (a STRING COLLATE UTF8_LCASE)", "column a", "collation");
      assertRefused("CREATE TABLE t (v VARIANT)", "column v", "VARIANT");
    }
    assertThat(lake.tables("default")).isEmpty();
    addCatalog("homeless", Map.of());
    assertRefused("SHOW TABLES IN homeless.default", "spark.sql.catalog.homeless.warehouse");
  }

  @Test
  void columnsChangeAndOldRowsFollow() {
    sql(
        "CREATE TABLE t (id INT, n INT NOT NULL, s STRUCT<a: INT, b: INT>, l ARRAY<STRUCT<x: INT>>,"
            + " v VARCHAR(2)) TBLPROPERTIES ('primary-key' = 'id')");
    sql("INSERT INTO t VALUES (1, 2, struct(3, 4), array(struct(5)), 'ab')");
    for (String change :
        List.of(
            "ADD COLUMNS (note STRING COMMENT 'new' FIRST, s.c INT AFTER a, l.element.y INT)",
            "RENAME COLUMN S.A TO first",
            "DROP COLUMN s.b",
            "ALTER COLUMN n TYPE BIGINT",
            "ALTER COLUMN l.element.x TYPE BIGINT",
            "ALTER COLUMN v TYPE VARCHAR(3)",
            "ALTER COLUMN v COMMENT 'short'",
            "ALTER COLUMN n DROP NOT NULL",
            "ALTER COLUMN n AFTER v")) {
      sql("ALTER TABLE t " + change);
    }
    assertThat(rows("DESCRIBE t"))
        .containsExactly(
            "note|string|new",
            "id|int|null",
            "s|struct<first:int,c:int>|null",
            "l|array<struct<x:bigint,y:int>>|null",
            "v|varchar(3)|short",
            "n|bigint|null");
    assertThat(spark.table("t").schema().apply("n").nullable()).isTrue();
    assertThat(rows("SELECT to_json(struct(*)) FROM t"))
        .containsExactly("{\"id\":1,\"s\":{\"first\":3},\"l\":[{\"x\":5}],\"v\":\"ab\",\"n\":2}");

    assertRefused("INSERT INTO t VALUES (NULL, 2, NULL, NULL, 'abcd', 0)", "length limitation: 3");
    assertRefused("ALTER TABLE t DROP COLUMN id", "key");
    assertRefused("ALTER TABLE t ALTER COLUMN n TYPE STRING", "string");
    assertRefused("ALTER TABLE t ADD COLUMN `s.d` INT", "dot");
    sql("ALTER TABLE t DROP COLUMN IF EXISTS absent");
  }

  @Test
  void aCharIsPaddedWhoeverWroteIt() {
    sql("CREATE TABLE t (code STRING)");
    sql("INSERT INTO t VALUES ('a'), ('a '), ('b')");
    Alteration asChar = Alteration.setMetadata("code", Map.of(SparkTypes.DECLARED_TYPE, "char(3)"));
    lake.table("t").alter(List.of(asChar));
    assertThat(rows("SELECT code FROM t WHERE code = 'a'")).containsExactly("a  ", "a  ");
  }

  @Test
  void aNewColumnCannotHaveADefault() {
    sql("CREATE TABLE t (id INT)");
    assertRefused("ALTER TABLE t ADD COLUMN n INT DEFAULT 3", "default");
    assertThat(stored("t").columns()).hasSize(1);
  }

  @Test
  void propertiesChange() {
    sql("CREATE TABLE t (id INT) TBLPROPERTIES ('primary-key' = 'id')");
    sql("ALTER TABLE t SET TBLPROPERTIES ('write-only' = 'true', 'properties.team' = 'a')");
    sql("COMMENT ON TABLE t IS 'orders'");
    assertThat(rows("SHOW TBLPROPERTIES t"))
        .containsExactly("primary-key|id", "properties.team|a", "write-only|true");
    assertThat(stored("t").comment()).isEqualTo("orders");
    sql("ALTER TABLE t UNSET TBLPROPERTIES ('write-only', 'properties.team')");
    assertThat(rows("SHOW TBLPROPERTIES t")).containsExactly("primary-key|id");
    assertRefused("ALTER TABLE t UNSET TBLPROPERTIES ('primary-key')", "cannot change");
    assertRefused("ALTER TABLE t SET TBLPROPERTIES ('bucket' = '9')", "rescale");
  }

  @Test
  void namesIgnoreCaseUnlessSparkIsToldOtherwise() {
    sql("CREATE DATABASE other");
    sql("CREATE TABLE Orders (Id INT)");
    assertThat(rows("SELECT id FROM DEFAULT.ORDERS WHERE ID > 0")).isEmpty();
    assertRefused("CREATE TABLE orders (a INT)", "ALREADY_EXISTS");
    sql("CREATE TABLE taken (a INT)");
    assertRefused("ALTER TABLE orders RENAME TO TAKEN", "ALREADY_EXISTS");
    sql("ALTER TABLE orders RENAME TO Sales");
    sql("ALTER TABLE sales RENAME TO lake.OTHER.Sales");
    assertThat(rows("SHOW TABLES IN other")).containsExactly("other|Sales|false");

    spark.conf().set("spark.sql.caseSensitive", true);
    assertRefused("SELECT * FROM other.sales", "TABLE_OR_VIEW_NOT_FOUND");
    sql("DROP TABLE other.Sales PURGE");
    sql("DROP TABLE IF EXISTS other.Sales");
    assertThat(lake.tables("other")).isEmpty();
  }

  @Test
  void aDataFrameSeesNewRowsButNeverAnotherTable() {
    sql("CREATE TABLE t (a INT)");
    Dataset<Row> early = spark.read().format("lakeio").load("lake.default.t");
    sql("INSERT INTO t VALUES (1)");
    assertThat(early.count()).isEqualTo(1);
    assertThat(rows(spark.read().format("lakeio").load("t"))).containsExactly("1");
    assertFails(() -> spark.read().format("lakeio").load(warehouse()), "takes a table's name");

    sql("CACHE TABLE t");
    assertThat(spark.catalog().isCached("t")).isTrue();
    sql("INSERT INTO t VALUES (2)");
    assertThat(rows("SELECT * FROM t")).containsExactlyInAnyOrder("1", "2");
    sql("DROP TABLE t");
    sql("CREATE TABLE t (a INT)");
    assertFails(early::count, "NotFound");
  }

  @Test
  void secretsStayOutOfPlansAndErrors() {
    addCatalog(
        "keyed",
        Map.of(
            "warehouse",
            warehouse(),
            "s3.secret-access-key",
            "hunter2",
            "s3.access-key-id",
            "someone"));
    sql("CREATE TABLE keyed.default.t (a INT)");
    for (String statement :
        List.of("EXPLAIN EXTENDED SELECT * FROM", "DESCRIBE EXTENDED", "SHOW CREATE TABLE")) {
      assertThat(rows(statement + " keyed.default.t").toString()).doesNotContain("hunter2");
    }

    // Spark shows its settings, and hides those in which it sees the word "password".
    addCatalog("hidden", Map.of("catalog", "postgresql://me@127.0.0.1/db?password=hunter2"));
    assertThat(rows("SET").toString()).contains("hidden.catalog").doesNotContain("hunter2");

    String url = provided("LAKEIO_TEST_POSTGRES_URL").replaceFirst(":[^:@]*@", ":hunter2@");
    addCatalog("wrong", Map.of("warehouse", folder.resolve("other").toString(), "catalog", url));
    assertThat(causes(catchThrowable(() -> sql("SHOW DATABASES IN wrong"))))
        .contains("password")
        .doesNotContain("hunter2");
  }
}
