package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.Lake;
import io.lakeio.LakeException;
import io.lakeio.Table;
import io.lakeio.TableDefinition;
import io.lakeio.TableInfo;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogDatabaseImpl;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.DatabaseAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotEmptyException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.factories.Factory;

/** A lake's databases and tables, as a Flink catalog. */
final class LakeCatalog extends TablesOnlyCatalog {
  private static final String DEFAULT_DATABASE = "default";

  private final LakeSettings settings;
  private Lake lake;

  LakeCatalog(String name, LakeSettings settings) {
    super(name, DEFAULT_DATABASE);
    this.settings = settings;
  }

  /**
   * A failure must not be a CatalogException, to which Flink adds the options and their secrets.
   */
  @Override
  public void open() {
    if (lake == null) {
      lake = Lake.connect(settings.values());
    }
  }

  @Override
  public void close() {
    if (lake != null) {
      lake.close();
      lake = null;
    }
  }

  @Override
  public Optional<Factory> getFactory() {
    return Optional.of(new LakeTableFactory(settings, this::describe));
  }

  @Override
  public List<String> listDatabases() {
    return lake.databases();
  }

  @Override
  public boolean databaseExists(String name) {
    return listDatabases().contains(name);
  }

  @Override
  public CatalogDatabase getDatabase(String name) throws DatabaseNotExistException {
    requireDatabase(name);
    return new CatalogDatabaseImpl(Map.of(), null);
  }

  private void requireDatabase(String name) throws DatabaseNotExistException {
    if (!databaseExists(name)) {
      throw new DatabaseNotExistException(getName(), name);
    }
  }

  @Override
  public void createDatabase(String name, CatalogDatabase database, boolean ignoreIfExists)
      throws DatabaseAlreadyExistException {
    boolean commented = database.getComment() != null && !database.getComment().isEmpty();
    if (commented || !database.getProperties().isEmpty()) {
      throw unsupported("COMMENT or WITH on a database");
    }
    try {
      lake.createDatabase(name);
    } catch (LakeException.AlreadyExists e) {
      if (!ignoreIfExists) {
        throw new DatabaseAlreadyExistException(getName(), name, e);
      }
    }
  }

  @Override
  public void dropDatabase(String name, boolean ignoreIfNotExists, boolean cascade)
      throws DatabaseNotExistException, DatabaseNotEmptyException {
    if (ignoreIfNotExists && !databaseExists(name)) {
      return;
    }
    requireDatabase(name);
    // The default database cannot be dropped, so its tables must outlive the attempt.
    List<String> tables = name.equals(DEFAULT_DATABASE) ? List.of() : lake.tables(name);
    if (!cascade && !tables.isEmpty()) {
      throw new DatabaseNotEmptyException(getName(), name);
    }
    tables.forEach(lake::dropTable);
    lake.dropDatabase(name);
  }

  @Override
  public List<String> listTables(String database) throws DatabaseNotExistException {
    requireDatabase(database);
    int prefix = database.length() + ".".length();
    return lake.tables(database).stream().map(name -> name.substring(prefix)).collect(toList());
  }

  @Override
  public boolean tableExists(ObjectPath path) {
    try {
      lake.table(path.getFullName()).close();
      return true;
    } catch (LakeException.NotFound e) {
      return false;
    }
  }

  @Override
  public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
    try {
      return CatalogTables.toFlink(describe(path).definition());
    } catch (LakeException.NotFound e) {
      throw new TableNotExistException(getName(), path, e);
    }
  }

  private TableInfo describe(ObjectPath path) {
    try (Table table = lake.table(path.getFullName())) {
      return table.describe();
    }
  }

  @Override
  public void createTable(ObjectPath path, CatalogBaseTable table, boolean ignoreIfExists)
      throws TableAlreadyExistException, DatabaseNotExistException {
    TableDefinition definition = CatalogTables.toLake(table);
    requireDatabase(path.getDatabaseName());
    try {
      lake.createTable(path.getFullName(), definition).close();
    } catch (LakeException.AlreadyExists e) {
      if (!ignoreIfExists) {
        throw new TableAlreadyExistException(getName(), path, e);
      }
    }
  }

  @Override
  public void dropTable(ObjectPath path, boolean ignoreIfNotExists) throws TableNotExistException {
    try {
      lake.dropTable(path.getFullName());
    } catch (LakeException.NotFound e) {
      if (!ignoreIfNotExists) {
        throw new TableNotExistException(getName(), path, e);
      }
    }
  }
}
