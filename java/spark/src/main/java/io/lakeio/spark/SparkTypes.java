package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.LakeException;
import io.lakeio.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Converts types between Spark and the lake.
 *
 * <p>Every lake type has a Spark type. Spark counts all times and timestamps in microseconds, sees
 * a time of day as the interval since midnight, and a fixed binary as a binary.
 */
final class SparkTypes {
  /** The key of a field's metadata that all engines keep its comment under. */
  static final String COMMENT = "comment";

  /** Keeps the length of a CHAR or a VARCHAR, which Spark enforces and the lake does not. */
  static final String DECLARED_TYPE = "spark.type";

  static final DataType TIME_OF_DAY =
      DataTypes.createDayTimeIntervalType(DayTimeIntervalType.HOUR(), DayTimeIntervalType.SECOND());

  private static final Pattern SIZED_TEXT = Pattern.compile("(var)?char\\(\\d{1,9}\\)");

  private SparkTypes() {}

  /** The types of rows in memory, in which all text is STRING. */
  static StructType toSpark(List<Field> fields) {
    return struct(fields, false);
  }

  static DataType toSpark(Field field) {
    return convert(field, false);
  }

  /** The types as a table declares them, with CHAR and VARCHAR. */
  static StructType toDeclared(List<Field> fields) {
    return struct(fields, true);
  }

  private static StructType struct(List<Field> fields, boolean declared) {
    List<StructField> members = new ArrayList<>();
    for (Field field : fields) {
      StructField member =
          DataTypes.createStructField(field.name(), convert(field, declared), field.nullable());
      String comment = field.metadata().get(COMMENT);
      members.add(comment == null ? member : member.withComment(comment));
    }
    return new StructType(members.toArray(StructField[]::new));
  }

  private static DataType convert(Field field, boolean declared) {
    Type type = field.type();
    List<Field> parts = type.children();
    return switch (type.kind()) {
      case BOOLEAN -> DataTypes.BooleanType;
      case INT8 -> DataTypes.ByteType;
      case INT16 -> DataTypes.ShortType;
      case INT32 -> DataTypes.IntegerType;
      case INT64 -> DataTypes.LongType;
      case FLOAT -> DataTypes.FloatType;
      case DOUBLE -> DataTypes.DoubleType;
      case DECIMAL -> DataTypes.createDecimalType(type.precision(), type.scale());
      case STRING -> declared ? declaredText(field) : DataTypes.StringType;
      case BINARY, FIXED -> DataTypes.BinaryType;
      case DATE -> DataTypes.DateType;
      case TIME -> TIME_OF_DAY;
      case TIMESTAMP ->
          type.zone().isEmpty() ? DataTypes.TimestampNTZType : DataTypes.TimestampType;
      case LIST ->
          DataTypes.createArrayType(convert(parts.get(0), declared), parts.get(0).nullable());
      case MAP ->
          DataTypes.createMapType(
              convert(parts.get(0), declared),
              convert(parts.get(1), declared),
              parts.get(1).nullable());
      case STRUCT -> struct(parts, declared);
    };
  }

  private static DataType declaredText(Field field) {
    String declared = field.metadata().getOrDefault(DECLARED_TYPE, "");
    // The constructors of these types differ between releases of Spark 4.
    return SIZED_TEXT.matcher(declared).matches()
        ? DataType.fromJson('"' + declared + '"')
        : DataTypes.StringType;
  }

  /** Refuses, by the column's name, a type that the lake cannot hold. */
  static List<Field> toLake(StructType schema) {
    return members(schema, "");
  }

  static Field toLake(String name, DataType type, boolean nullable) {
    return field(name, name, type, nullable);
  }

  private static List<Field> members(StructType struct, String prefix) {
    List<Field> fields = new ArrayList<>();
    for (StructField member : struct.fields()) {
      String name = member.name();
      Field field = field(name, prefix + name, member.dataType(), member.nullable());
      boolean hasComment = member.getComment().isDefined();
      fields.add(hasComment ? field.withMetadata(COMMENT, member.getComment().get()) : field);
    }
    return fields;
  }

  private static Field field(String name, String path, DataType type, boolean nullable) {
    // The newest Sparks spell out even the default collation in SHOW CREATE TABLE.
    String spelling = type.catalogString().replaceFirst("(?i) collate UTF8_BINARY$", "");
    if (SIZED_TEXT.matcher(spelling).matches()) {
      return Field.of(name, Type.STRING)
          .withNullable(nullable)
          .withMetadata(DECLARED_TYPE, spelling);
    }
    return Field.of(name, type(path, type)).withNullable(nullable);
  }

  private static Type type(String path, DataType type) {
    if (type instanceof DecimalType decimal) {
      return Type.decimal(decimal.precision(), decimal.scale());
    } else if (type instanceof ArrayType array) {
      return Type.list(
          field("element", path + ".element", array.elementType(), array.containsNull()));
    } else if (type instanceof MapType map) {
      return Type.map(
          field("key", path + ".key", map.keyType(), false),
          field("value", path + ".value", map.valueType(), map.valueContainsNull()));
    } else if (type instanceof StructType struct) {
      return Type.struct(members(struct, path + "."));
    } else if (DataTypes.StringType.equals(type)) {
      return Type.STRING;
    } else if (TIME_OF_DAY.equals(type)) {
      return Type.time(Type.Unit.MICROS);
    }
    return switch (type.typeName()) {
      case "boolean" -> Type.BOOLEAN;
      case "byte" -> Type.INT8;
      case "short" -> Type.INT16;
      case "integer" -> Type.INT32;
      case "long" -> Type.INT64;
      case "float" -> Type.FLOAT;
      case "double" -> Type.DOUBLE;
      case "binary" -> Type.BINARY;
      case "date" -> Type.DATE;
      case "timestamp" -> Type.timestamp(Type.Unit.MICROS, "UTC");
      case "timestamp_ntz" -> Type.timestamp(Type.Unit.MICROS, "");
      default -> throw unsupported(path, type);
    };
  }

  private static LakeException unsupported(String path, DataType type) {
    String remedy =
        type.typeName().contains("collate")
            ? "text compares by its bytes, so leave out the collation"
            : "cast it to another type";
    return new LakeException.InvalidInput(
        "column " + path + " is of type " + type.sql() + ", which lakeio cannot store; " + remedy);
  }
}
