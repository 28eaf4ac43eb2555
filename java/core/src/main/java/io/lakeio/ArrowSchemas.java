package io.lakeio;

import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Converts columns to and from {@code struct ArrowSchema}. */
final class ArrowSchemas {
  static final int WORDS = 9;

  // Positions of words in the struct.
  private static final int FORMAT = 0;
  private static final int NAME = 1;
  private static final int METADATA = 2;
  private static final int FLAGS = 3;
  private static final int CHILD_COUNT = 4;
  private static final int CHILDREN = 5;
  private static final int RELEASE = 7;

  private static final long NULLABLE = 2;

  private static final Map<Type, String> PLAIN_FORMATS =
      Map.ofEntries(
          Map.entry(Type.BOOLEAN, "b"),
          Map.entry(Type.INT8, "c"),
          Map.entry(Type.INT16, "s"),
          Map.entry(Type.INT32, "i"),
          Map.entry(Type.INT64, "l"),
          Map.entry(Type.FLOAT, "f"),
          Map.entry(Type.DOUBLE, "g"),
          Map.entry(Type.STRING, "u"),
          Map.entry(Type.BINARY, "z"),
          Map.entry(Type.DATE, "tdD"),
          Map.entry(Type.time(Type.Unit.MILLIS), "ttm"),
          Map.entry(Type.time(Type.Unit.MICROS), "ttu"),
          Map.entry(Type.time(Type.Unit.NANOS), "ttn"));

  private static final Map<Type.Unit, String> TIMESTAMP_PREFIXES =
      Map.of(Type.Unit.MILLIS, "tsm:", Type.Unit.MICROS, "tsu:", Type.Unit.NANOS, "tsn:");

  private ArrowSchemas() {}

  /** Returns the address of a struct of these columns, which lives as long as the memory. */
  static long write(List<Field> columns, Memory memory) {
    return write(struct("", columns), memory);
  }

  private static long write(Field field, Memory memory) {
    List<Field> children = field.type().children();
    if (field.type().kind() == Type.Kind.MAP) {
      children = List.of(struct("entries", children));
    }
    long[] words = new long[WORDS];
    words[FORMAT] = memory.text(format(field.type()));
    words[NAME] = memory.text(field.name());
    words[METADATA] = field.metadata().isEmpty() ? 0 : writeMetadata(field.metadata(), memory);
    words[FLAGS] = field.nullable() ? NULLABLE : 0;
    words[CHILD_COUNT] = children.size();
    words[CHILDREN] = memory.words(children.stream().mapToLong(c -> write(c, memory)).toArray());
    words[RELEASE] = Native.schemaReleaser();
    return memory.words(words);
  }

  private static Field struct(String name, List<Field> members) {
    return Field.of(name, Type.struct(members)).withNullable(false);
  }

  private static String format(Type type) {
    switch (type.kind()) {
      case DECIMAL:
        return "d:" + type.precision() + "," + type.scale();
      case FIXED:
        return "w:" + type.length();
      case TIMESTAMP:
        return TIMESTAMP_PREFIXES.get(type.unit()) + type.zone();
      case LIST:
        return "+l";
      case MAP:
        return "+m";
      case STRUCT:
        return "+s";
      default:
        return PLAIN_FORMATS.get(type);
    }
  }

  private static long writeMetadata(Map<String, String> metadata, Memory memory) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.writeBytes(int32(metadata.size()));
    for (Map.Entry<String, String> entry : metadata.entrySet()) {
      for (String text : List.of(entry.getKey(), entry.getValue())) {
        byte[] bytes = Memory.utf8(text);
        out.writeBytes(int32(bytes.length));
        out.writeBytes(bytes);
      }
    }
    return memory.copy(out.toByteArray(), out.size());
  }

  private static byte[] int32(int value) {
    return Memory.bytes(Memory.heap(Integer.BYTES).putInt(0, value));
  }

  /** Reads the columns of a struct that the library returned, and releases it. */
  static List<Field> take(long schema) {
    try {
      return read(schema).type().children();
    } finally {
      Native.releaseSchema(schema);
    }
  }

  private static Field read(long schema) {
    List<Field> children = new ArrayList<>();
    long childCount = Memory.word(schema, CHILD_COUNT);
    for (int i = 0; i < childCount; i++) {
      children.add(read(Memory.word(Memory.word(schema, CHILDREN), i)));
    }
    return new Field(
        Memory.readText(Memory.word(schema, NAME)),
        parse(Memory.readText(Memory.word(schema, FORMAT)), children),
        (Memory.word(schema, FLAGS) & NULLABLE) != 0,
        readMetadata(Memory.word(schema, METADATA)));
  }

  private static Type parse(String format, List<Field> children) {
    if (format.equals("+s")) {
      return Type.struct(children);
    }
    if (format.equals("+l")) {
      return Type.list(children.get(0));
    }
    if (format.equals("+m")) {
      List<Field> entry = children.get(0).type().children();
      return Type.map(entry.get(0), entry.get(1));
    }
    if (format.startsWith("w:")) {
      return Type.fixed(Integer.parseInt(format.substring(2)));
    }
    if (format.startsWith("d:")) {
      String[] numbers = format.substring(2).split(",", -1);
      return Type.decimal(Integer.parseInt(numbers[0]), Integer.parseInt(numbers[1]));
    }
    for (Map.Entry<Type.Unit, String> prefix : TIMESTAMP_PREFIXES.entrySet()) {
      if (format.startsWith(prefix.getValue())) {
        return Type.timestamp(prefix.getKey(), format.substring(prefix.getValue().length()));
      }
    }
    for (Map.Entry<Type, String> plain : PLAIN_FORMATS.entrySet()) {
      if (format.equals(plain.getValue())) {
        return plain.getKey();
      }
    }
    throw new LakeException.Internal("the library returned the unknown Arrow type " + format);
  }

  private static Map<String, String> readMetadata(long address) {
    Map<String, String> metadata = new HashMap<>();
    int entries = address == 0 ? 0 : Memory.view(address, Integer.BYTES).getInt();
    long next = address + Integer.BYTES;
    for (int i = 0; i < entries; i++) {
      String[] pair = new String[2];
      for (int part = 0; part < pair.length; part++) {
        int length = Memory.view(next, Integer.BYTES).getInt();
        pair[part] = Memory.readText(next + Integer.BYTES, length);
        next += Integer.BYTES + (long) length;
      }
      metadata.put(pair[0], pair[1]);
    }
    return metadata;
  }
}
