package io.lakeio.spark;

import java.math.BigInteger;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.functions.BoundFunction;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The partition transforms as functions, with which Spark brings the rows of a partition to one
 * task. Only the shuffle depends on them: the library decides where a row is stored.
 */
final class LakeFunctions {
  static final List<String> NAMES =
      List.of("bucket", "days", "hours", "months", "truncate", "years");

  private LakeFunctions() {}

  static Optional<UnboundFunction> load(String name) {
    String known = name.toLowerCase(Locale.ROOT);
    return NAMES.contains(known) ? Optional.of(new Unbound(known)) : Optional.empty();
  }

  private record Unbound(String name) implements UnboundFunction {
    @Override
    public String description() {
      return "The partition transform " + name;
    }

    @Override
    public BoundFunction bind(StructType input) {
      DataType[] types =
          Arrays.stream(input.fields()).map(StructField::dataType).toArray(DataType[]::new);
      return switch (name) {
        case "bucket" -> new BucketFunction(types);
        case "truncate" -> new Truncate(types);
        default -> new Period(name, types);
      };
    }
  }

  /** Whole years, months, days or hours since 1970, in UTC for an instant. */
  private static final class Period implements ScalarFunction<Integer> {
    private static final long serialVersionUID = 1L;
    private static final long MICROS_PER_HOUR = 3_600_000_000L;

    private final String name;
    private final DataType type;
    private final boolean isDate;

    Period(String name, DataType[] types) {
      if (types.length != 1 || !types[0].typeName().matches("date|timestamp(_ntz)?")) {
        throw new UnsupportedOperationException(name + " takes a date or a timestamp");
      }
      this.name = name;
      this.type = types[0];
      this.isDate = DataTypes.DateType.equals(type);
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public String canonicalName() {
      return "lakeio." + name + "(" + type.catalogString() + ")";
    }

    @Override
    public DataType[] inputTypes() {
      return new DataType[] {type};
    }

    @Override
    public DataType resultType() {
      return DataTypes.IntegerType;
    }

    @Override
    public Integer produceResult(InternalRow input) {
      if (input.isNullAt(0)) {
        return null;
      }
      long hours =
          isDate ? input.getInt(0) * 24L : Math.floorDiv(input.getLong(0), MICROS_PER_HOUR);
      long days = Math.floorDiv(hours, 24);
      return switch (name) {
        case "hours" -> (int) hours;
        case "days" -> (int) days;
        case "years" -> LocalDate.ofEpochDay(days).getYear() - 1970;
        default -> {
          LocalDate date = LocalDate.ofEpochDay(days);
          yield (date.getYear() - 1970) * 12 + date.getMonthValue() - 1;
        }
      };
    }
  }

  /** The first characters or bytes, or the digits of a number rounded down to a multiple. */
  private static final class Truncate implements ScalarFunction<Object> {
    private static final long serialVersionUID = 1L;

    private final DataType type;

    Truncate(DataType[] types) {
      if (types.length != 2
          || !DataTypes.IntegerType.equals(types[0])
          || !types[1].typeName().matches("byte|short|integer|long|decimal.*|string|binary")) {
        throw new UnsupportedOperationException(
            "truncate takes an INT, and then an integer, a decimal, a string or a binary");
      }
      type = types[1].typeName().matches("byte|short|integer") ? DataTypes.LongType : types[1];
    }

    @Override
    public String name() {
      return "truncate";
    }

    @Override
    public String canonicalName() {
      return "lakeio.truncate(" + type.catalogString() + ")";
    }

    @Override
    public DataType[] inputTypes() {
      return new DataType[] {DataTypes.IntegerType, type};
    }

    /** Rounding down can add a digit, so a decimal gives its unscaled digits as a binary. */
    @Override
    public DataType resultType() {
      return type instanceof DecimalType ? DataTypes.BinaryType : type;
    }

    @Override
    public Object produceResult(InternalRow input) {
      if (input.isNullAt(0) || input.isNullAt(1)) {
        return null;
      }
      int width = input.getInt(0);
      if (width <= 0) {
        throw new IllegalArgumentException("the width must be positive, not " + width);
      }
      if (type instanceof DecimalType decimal) {
        Decimal value = input.getDecimal(1, decimal.precision(), decimal.scale());
        BigInteger digits = value.toJavaBigDecimal().setScale(decimal.scale()).unscaledValue();
        return digits.subtract(digits.mod(BigInteger.valueOf(width))).toByteArray();
      } else if (DataTypes.StringType.equals(type)) {
        return input.getUTF8String(1).substring(0, width);
      } else if (DataTypes.BinaryType.equals(type)) {
        byte[] bytes = input.getBinary(1);
        return Arrays.copyOf(bytes, Math.min(width, bytes.length));
      }
      long value = input.getLong(1);
      long rounded = value - Math.floorMod(value, width);
      return rounded > value ? Long.MIN_VALUE : rounded;
    }
  }
}
