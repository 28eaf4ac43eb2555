package io.lakeio;

/** How Arrow stores the values of a type, which decides the accessors that suit it. */
enum Layout {
  BOOLEAN(0),
  BYTE(1),
  SHORT(2),
  INT(4),
  LONG(8),
  FLOAT(4),
  DOUBLE(8),
  DECIMAL(16),
  /** Bytes, of the length that the type gives. */
  FIXED(0),
  /** Offsets into bytes. */
  BYTES(0),
  /** Offsets into children: a list or a map. */
  REPEATED(0),
  STRUCT(0);

  private final int width;

  Layout(int width) {
    this.width = width;
  }

  static Layout of(Type type) {
    switch (type.kind()) {
      case BOOLEAN:
        return BOOLEAN;
      case INT8:
        return BYTE;
      case INT16:
        return SHORT;
      case INT32:
      case DATE:
        return INT;
      case INT64:
      case TIMESTAMP:
        return LONG;
      case TIME:
        return type.unit() == Type.Unit.MILLIS ? INT : LONG;
      case FLOAT:
        return FLOAT;
      case DOUBLE:
        return DOUBLE;
      case DECIMAL:
        return DECIMAL;
      case FIXED:
        return FIXED;
      case STRING:
      case BINARY:
        return BYTES;
      case LIST:
      case MAP:
        return REPEATED;
      case STRUCT:
        return STRUCT;
    }
    throw new AssertionError(type);
  }

  /** The bytes of one value; 0 unless they are fixed and whole. */
  int width(Type type) {
    return this == FIXED ? type.length() : width;
  }

  boolean hasOffsets() {
    return this == BYTES || this == REPEATED;
  }

  static LakeException wrongAccessor(String column, Type type) {
    return new LakeException.InvalidInput(
        "column \"" + column + "\" is " + type + ": use the method for that type");
  }
}
