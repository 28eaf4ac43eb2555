package io.lakeio.spark;

import io.lakeio.Lake;
import io.lakeio.LakeException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.analysis.NamespaceAlreadyExistsException;
import org.apache.spark.sql.catalyst.analysis.NoSuchFunctionException;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NonEmptyNamespaceException;
import org.apache.spark.sql.connector.catalog.FunctionCatalog;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.NamespaceChange;
import org.apache.spark.sql.connector.catalog.SupportsNamespaces;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The part of {@link LakeCatalog} that is not about tables: settings, databases and functions. */
abstract class DatabaseCatalog implements SupportsNamespaces, FunctionCatalog {
  private static final String DEFAULT = "default";

  private String name;
  private LakeSettings settings;

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    if (!options.containsKey("warehouse")) {
      throw new LakeException.InvalidInput(
          "set spark.sql.catalog." + name + ".warehouse to a folder, or an s3:// or hdfs:// URI");
    }
    this.name = name;
    this.settings = new LakeSettings(options.asCaseSensitiveMap());
  }

  @Override
  public String name() {
    return name;
  }

  LakeSettings settings() {
    return settings;
  }

  @Override
  public String[] defaultNamespace() {
    return new String[] {DEFAULT};
  }

  /** The lake's spelling of a namespace that exists. */
  static Optional<String> findDatabase(Lake lake, String[] namespace) {
    return namespace.length == 1 ? Names.find(namespace[0], lake.databases()) : Optional.empty();
  }

  static String database(Lake lake, String[] namespace) throws NoSuchNamespaceException {
    return findDatabase(lake, namespace).orElseThrow(() -> new NoSuchNamespaceException(namespace));
  }

  @Override
  public String[][] listNamespaces() {
    try (SharedLake lake = settings.open()) {
      return lake.get().databases().stream().map(db -> new String[] {db}).toArray(String[][]::new);
    }
  }

  @Override
  public String[][] listNamespaces(String[] namespace) throws NoSuchNamespaceException {
    if (namespace.length == 0) {
      return listNamespaces();
    }
    loadNamespaceMetadata(namespace);
    return new String[0][];
  }

  @Override
  public Map<String, String> loadNamespaceMetadata(String[] namespace)
      throws NoSuchNamespaceException {
    try (SharedLake lake = settings.open()) {
      database(lake.get(), namespace);
      return Map.of();
    }
  }

  @Override
  public void createNamespace(String[] namespace, Map<String, String> metadata)
      throws NamespaceAlreadyExistsException {
    if (namespace.length != 1) {
      throw new LakeException.InvalidInput(
          "databases do not nest, so there can be no " + String.join(".", namespace));
    }
    // Spark adds the owner unasked.
    if (!List.of(PROP_OWNER).containsAll(metadata.keySet())) {
      throw noDatabaseProperties();
    }
    try (SharedLake lake = settings.open()) {
      lake.get().createDatabase(findDatabase(lake.get(), namespace).orElse(namespace[0]));
    } catch (LakeException.AlreadyExists e) {
      throw new NamespaceAlreadyExistsException(namespace);
    }
  }

  @Override
  public void alterNamespace(String[] namespace, NamespaceChange... changes) {
    throw noDatabaseProperties();
  }

  private static LakeException noDatabaseProperties() {
    return new LakeException.InvalidInput(
        "a lakeio database has only a name; leave out its comment, location and properties");
  }

  @Override
  public boolean dropNamespace(String[] namespace, boolean cascade)
      throws NoSuchNamespaceException, NonEmptyNamespaceException {
    try (SharedLake shared = settings.open()) {
      Lake lake = shared.get();
      String database = database(lake, namespace);
      // The lake refuses to drop the default database, which must not cost it its tables first.
      List<String> tables = database.equals(DEFAULT) ? List.of() : lake.tables(database);
      if (!cascade && !tables.isEmpty()) {
        throw new NonEmptyNamespaceException(namespace);
      }
      tables.forEach(lake::dropTable);
      lake.dropDatabase(database);
      return true;
    }
  }

  /** Users find functions in {@code system}, and Spark looks for transforms in no namespace. */
  private static boolean holdsFunctions(String[] namespace) {
    return namespace.length == 0
        || (namespace.length == 1 && namespace[0].equalsIgnoreCase("system"));
  }

  @Override
  public Identifier[] listFunctions(String[] namespace) {
    List<String> names = holdsFunctions(namespace) ? LakeFunctions.NAMES : List.of();
    return names.stream().map(f -> Identifier.of(namespace, f)).toArray(Identifier[]::new);
  }

  @Override
  public UnboundFunction loadFunction(Identifier function) throws NoSuchFunctionException {
    return LakeFunctions.load(function.name())
        .filter(found -> holdsFunctions(function.namespace()))
        .orElseThrow(() -> new NoSuchFunctionException(function));
  }
}
