package io.lakeio.spark;

import static java.util.stream.Collectors.joining;

import io.lakeio.BucketHash;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * {@code bucket(n, column, ...)}: the bucket that the lake puts a row in. Of a single NULL it is
 * NULL. It is public only so that Spark's generated code can call {@code invoke}.
 */
public final class BucketFunction implements ScalarFunction<Integer> {
  private static final long serialVersionUID = 1L;

  private enum Kind {
    BOOLEAN,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    DECIMAL,
    STRING,
    BINARY
  }

  /** The number of buckets, and then the columns. */
  private final DataType[] types;

  private final Kind[] kinds;

  BucketFunction(DataType[] arguments) {
    if (arguments.length < 2 || !DataTypes.IntegerType.equals(arguments[0])) {
      throw new UnsupportedOperationException("bucket takes an INT, and then the columns");
    }
    types = arguments.clone();
    kinds = Arrays.stream(types).map(BucketFunction::kindOf).toArray(Kind[]::new);
  }

  private static Kind kindOf(DataType type) {
    if (type instanceof DecimalType) {
      return Kind.DECIMAL;
    } else if (DataTypes.StringType.equals(type)) {
      return Kind.STRING;
    } else if (SparkTypes.TIME_OF_DAY.equals(type)) {
      return Kind.LONG;
    }
    return switch (type.typeName()) {
      case "boolean" -> Kind.BOOLEAN;
      case "byte" -> Kind.BYTE;
      case "short" -> Kind.SHORT;
      case "integer", "date" -> Kind.INT;
      case "long", "timestamp", "timestamp_ntz" -> Kind.LONG;
      case "float" -> Kind.FLOAT;
      case "double" -> Kind.DOUBLE;
      case "binary" -> Kind.BINARY;
      default -> throw new UnsupportedOperationException("bucket cannot hash " + type.sql());
    };
  }

  @Override
  public String name() {
    return "bucket";
  }

  /** Spark takes functions of one name for the same, so it holds all that decides the hash. */
  @Override
  public String canonicalName() {
    return Arrays.stream(types)
        .map(DataType::catalogString)
        .collect(joining(", ", "lakeio.bucket(", ")"));
  }

  @Override
  public DataType[] inputTypes() {
    return types.clone();
  }

  @Override
  public DataType resultType() {
    return DataTypes.IntegerType;
  }

  // Spark looks these up by the input types, and otherwise calls produceResult.

  public int invoke(int buckets, int value) {
    return bucket(BucketHash.ofLong(value, 0), buckets);
  }

  public int invoke(int buckets, long value) {
    return bucket(BucketHash.ofLong(value, 0), buckets);
  }

  public Integer invoke(int buckets, UTF8String value) {
    return value == null ? null : bucket(hash(value, 0), buckets);
  }

  @Override
  public Integer produceResult(InternalRow arguments) {
    if (arguments.isNullAt(0) || (types.length == 2 && arguments.isNullAt(1))) {
      return null;
    }
    int hash = 0;
    for (int i = 1; i < types.length; i++) {
      if (!arguments.isNullAt(i)) {
        hash = hash(arguments, i, hash);
      }
    }
    return bucket(hash, arguments.getInt(0));
  }

  private static int bucket(int hash, int buckets) {
    if (buckets <= 0) {
      throw new IllegalArgumentException("the number of buckets must be positive, not " + buckets);
    }
    return BucketHash.bucket(hash, buckets);
  }

  private int hash(InternalRow row, int i, int seed) {
    return switch (kinds[i]) {
      case BOOLEAN -> BucketHash.ofLong(row.getBoolean(i) ? 1 : 0, seed);
      case BYTE -> BucketHash.ofLong(row.getByte(i), seed);
      case SHORT -> BucketHash.ofLong(row.getShort(i), seed);
      case INT -> BucketHash.ofLong(row.getInt(i), seed);
      case LONG -> BucketHash.ofLong(row.getLong(i), seed);
      case FLOAT -> BucketHash.ofLong(BucketHash.bits(row.getFloat(i)), seed);
      case DOUBLE -> BucketHash.ofLong(BucketHash.bits(row.getDouble(i)), seed);
      case STRING -> hash(row.getUTF8String(i), seed);
      case BINARY -> {
        byte[] bytes = row.getBinary(i);
        yield BucketHash.ofBytes(bytes, 0, bytes.length, seed);
      }
      case DECIMAL -> {
        DecimalType type = (DecimalType) types[i];
        Decimal value = row.getDecimal(i, type.precision(), type.scale());
        yield type.precision() <= Decimal.MAX_LONG_DIGITS() && value.scale() == type.scale()
            ? BucketHash.ofUnscaled(value.toUnscaledLong(), seed)
            : BucketHash.ofDecimal(value.toJavaBigDecimal().setScale(type.scale()), seed);
      }
    };
  }

  private static int hash(UTF8String text, int seed) {
    if (text.getBaseObject() instanceof byte[] bytes) {
      int start = (int) (text.getBaseOffset() - Platform.BYTE_ARRAY_OFFSET);
      return BucketHash.ofBytes(bytes, start, text.numBytes(), seed);
    }
    return BucketHash.ofBytes(text.getBytes(), 0, text.numBytes(), seed);
  }
}
