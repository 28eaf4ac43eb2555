package io.lakeio.spark;

import io.lakeio.LakeException;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkException;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Catalogs;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.SupportsCatalogOptions;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The format {@code lakeio}, whose path is the name of a table in a {@link LakeCatalog}. */
public final class LakeFormat implements DataSourceRegister, SupportsCatalogOptions {
  static final String NAME = "lakeio";

  private record Location(LakeCatalog catalog, Identifier table) {}

  /** Spark makes the format by reflection. */
  public LakeFormat() {}

  @Override
  public String shortName() {
    return NAME;
  }

  private static Location locate(CaseInsensitiveStringMap options) {
    String path = options.get("path");
    if (path == null || path.contains("/") || options.containsKey("warehouse")) {
      throw notInACatalog();
    }
    String[] parts = Expressions.column(path).fieldNames();
    SparkSession spark = SparkSession.active();
    boolean qualified = parts.length > 1 && spark.conf().contains("spark.sql.catalog." + parts[0]);
    String name = qualified ? parts[0] : spark.catalog().currentCatalog();
    LakeCatalog catalog = catalog(name);
    String[] namespace = Arrays.copyOfRange(parts, qualified ? 1 : 0, parts.length - 1);
    if (namespace.length == 0) {
      namespace =
          qualified
              ? catalog.defaultNamespace()
              : Expressions.column(spark.catalog().currentDatabase()).fieldNames();
    }
    return new Location(catalog, Identifier.of(namespace, parts[parts.length - 1]));
  }

  /** The session's own instance is behind classes that change, and holds only the same settings. */
  private static LakeCatalog catalog(String name) {
    try {
      if (Catalogs.load(name, SQLConf.get()) instanceof LakeCatalog catalog) {
        return catalog;
      }
      throw notInACatalog();
    } catch (SparkException noSuchCatalog) {
      throw notInACatalog();
    }
  }

  private static LakeException notInACatalog() {
    return new LakeException.InvalidInput(
        "the format lakeio takes a table's name, such as lake.db.t, in a catalog that is set up with"
            + " spark.sql.catalog.lake=io.lakeio.spark.LakeCatalog and"
            + " spark.sql.catalog.lake.warehouse");
  }

  @Override
  public String extractCatalog(CaseInsensitiveStringMap options) {
    return locate(options).catalog().name();
  }

  @Override
  public Identifier extractIdentifier(CaseInsensitiveStringMap options) {
    return InputTable.route(locate(options).table(), options);
  }

  @Override
  public Optional<String> extractTimeTravelVersion(CaseInsensitiveStringMap options) {
    return Optional.ofNullable(options.get(ReadOptions.VERSION_AS_OF));
  }

  @Override
  public Optional<String> extractTimeTravelTimestamp(CaseInsensitiveStringMap options) {
    return Optional.ofNullable(options.get(ReadOptions.TIMESTAMP_AS_OF));
  }

  // Streams do not go through the catalog, but ask for the table here.

  @Override
  @SuppressWarnings("deprecation") // Spark 3.5 has no public way from columns() to a schema.
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return load(options).schema();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitions, Map<String, String> options) {
    Table table = load(new CaseInsensitiveStringMap(options));
    if (table instanceof InputTable input) {
      return new InputTable(input.table().withoutFunctions());
    }
    return table instanceof LakeTable stored ? stored.withoutFunctions() : table;
  }

  private static Table load(CaseInsensitiveStringMap options) {
    Location location = locate(options);
    try {
      return location.catalog().loadTable(location.table());
    } catch (NoSuchTableException e) {
      throw new LakeException.NotFound("there is no table " + options.get("path"));
    }
  }
}
