package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.LakeException;
import io.lakeio.PartitionField;
import io.lakeio.TableDefinition;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructType;

/** Converts between Spark's schema, transforms and properties, and a table's definition. */
final class TableDefinitions {
  static final String PRIMARY_KEY = "primary-key";

  /** Marks a user's own note, since any other unknown name is taken for a misspelt option. */
  static final String NOTE_PREFIX = "properties.";

  private static final List<String> COLUMN_LISTS = List.of("bucket-key", "sequence.field");

  /** What one of Spark's table properties is to the lake. */
  enum Role {
    KEY,
    COMMENT,
    NOTE,
    OPTION,
    NONE
  }

  private TableDefinitions() {}

  static Role roleOf(String property) {
    return switch (property) {
      case PRIMARY_KEY -> Role.KEY;
      case TableCatalog.PROP_COMMENT -> Role.COMMENT;
      case TableCatalog.PROP_OWNER -> Role.NOTE;
      case TableCatalog.PROP_PROVIDER -> Role.NONE;
      case TableCatalog.PROP_LOCATION, TableCatalog.PROP_EXTERNAL, "path" ->
          throw new LakeException.InvalidInput(
              "a table lives in the warehouse; leave out LOCATION, EXTERNAL and the path");
      case "collation" ->
          throw new LakeException.InvalidInput(
              "text compares by its bytes; leave out the table's collation");
      default -> {
        // Spark passes each of OPTIONS twice: as it is, and with this prefix.
        if (property.startsWith(TableCatalog.OPTION_PREFIX)) {
          yield Role.NONE;
        }
        yield property.startsWith(NOTE_PREFIX) ? Role.NOTE : Role.OPTION;
      }
    };
  }

  static String noteName(String property) {
    return property.startsWith(NOTE_PREFIX) ? property.substring(NOTE_PREFIX.length()) : property;
  }

  static TableDefinition toLake(
      StructType schema, Transform[] partitions, Map<String, String> properties) {
    List<Field> columns = SparkTypes.toLake(schema);
    List<String> names = List.of(schema.fieldNames());
    TableDefinition table =
        TableDefinition.of(columns)
            .withPartitionBy(Arrays.stream(partitions).map(t -> term(t, names)).toList());
    Map<String, String> options = new TreeMap<>();
    Map<String, String> notes = new TreeMap<>();
    for (Map.Entry<String, String> property : properties.entrySet()) {
      String name = property.getKey();
      String value = property.getValue();
      switch (roleOf(name)) {
        case KEY -> table = table.withPrimaryKey(columnList(value, names));
        case COMMENT -> table = table.withComment(value);
        case NOTE -> notes.put(noteName(name), value);
        case OPTION ->
            options.put(
                name,
                COLUMN_LISTS.contains(name) ? String.join(",", columnList(value, names)) : value);
        case NONE -> {}
      }
    }
    return table.withOptions(options).withProperties(notes);
  }

  /** A name that fits no column stays as it is, for the library to refuse. */
  static List<String> columnList(String text, List<String> columns) {
    return Arrays.stream(text.split(",", -1))
        .map(String::strip)
        .map(name -> Names.find(name, columns).orElse(name))
        .toList();
  }

  private static String term(Transform transform, List<String> columns) {
    String name = transform.name().toLowerCase(Locale.ROOT);
    NamedReference[] sources = transform.references();
    if (name.equals("sorted_bucket") || name.equals("cluster_by")) {
      throw new LakeException.InvalidInput(
          "SORTED BY and CLUSTER BY are not supported; a table is sorted by its 'primary-key'");
    }
    if (sources.length != 1 || sources[0].fieldNames().length != 1) {
      throw new LakeException.InvalidInput(
          "cannot partition by "
              + transform.describe()
              + ": a term takes one top-level column; to hash several, set 'bucket-key'");
    }
    String written = sources[0].fieldNames()[0];
    String column = Names.find(written, columns).orElse(written);
    if (name.equals("identity")) {
      return column;
    }
    List<String> arguments = new ArrayList<>();
    for (Expression argument : transform.arguments()) {
      if (argument instanceof Literal<?> literal) {
        arguments.add(String.valueOf(literal.value()));
      }
    }
    arguments.add(column);
    String singular = name.replaceFirst("^(year|month|day|hour)s$", "$1");
    return singular + "(" + String.join(", ", arguments) + ")";
  }

  /** Gives the transform under the name that {@link LakeFunctions} has for it. */
  static Transform toSpark(PartitionField field) {
    String column = Names.quote(field.column());
    return switch (field.transform()) {
      case "identity" -> Expressions.identity(column);
      case "year" -> Expressions.years(column);
      case "month" -> Expressions.months(column);
      case "day" -> Expressions.days(column);
      case "hour" -> Expressions.hours(column);
      case "bucket" -> Expressions.bucket(field.parameter(), column);
      default ->
          Expressions.apply(
              field.transform(),
              Expressions.literal(field.parameter()),
              Expressions.column(column));
    };
  }

  /** The inverse of {@link #toLake}, so that SHOW CREATE TABLE makes the same table again. */
  static Map<String, String> properties(TableDefinition table) {
    Map<String, String> properties = new TreeMap<>(table.options());
    table
        .properties()
        .forEach(
            (name, value) ->
                properties.put(
                    name.equals(TableCatalog.PROP_OWNER) ? name : NOTE_PREFIX + name, value));
    if (!table.primaryKey().isEmpty()) {
      properties.put(PRIMARY_KEY, String.join(",", table.primaryKey()));
    }
    if (!table.comment().isEmpty()) {
      properties.put(TableCatalog.PROP_COMMENT, table.comment());
    }
    properties.put(TableCatalog.PROP_PROVIDER, LakeFormat.NAME);
    return properties;
  }
}
