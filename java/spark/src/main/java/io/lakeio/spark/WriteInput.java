package io.lakeio.spark;

import io.lakeio.Change;
import io.lakeio.Field;
import io.lakeio.LakeException;
import io.lakeio.TableInfo;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Says where a table's columns, and the type of each change, are in the rows that Spark writes.
 * Spark aligns most writes with the table itself, but neither streams nor writes to {@link
 * InputTable}, so the names are matched here, before any task starts.
 */
final class WriteInput implements Serializable {
  private static final long serialVersionUID = 1L;

  private static final UTF8String INSERT = UTF8String.fromString("+I");
  private static final UTF8String UPDATE_BEFORE = UTF8String.fromString("-U");
  private static final UTF8String UPDATE_AFTER = UTF8String.fromString("+U");
  private static final UTF8String DELETE = UTF8String.fromString("-D");

  private final Field[] fields;
  private final int[] ordinals;
  private final String changeColumn;

  /** -1 if every row is an insert. */
  private final int changeOrdinal;

  private final boolean evolvesSchema;

  /** Rows that Spark has made for the table, of all or some of its columns. */
  WriteInput(StructType rows) {
    List<Field> all = SparkTypes.toLake(rows.asNullable());
    // Spark 3.5 leaves the name of the file in the rows that a DELETE keeps.
    ordinals =
        IntStream.range(0, all.size())
            .filter(i -> !all.get(i).name().equals(FileScan.COLUMN))
            .toArray();
    fields = IntStream.of(ordinals).mapToObj(all::get).toArray(Field[]::new);
    changeColumn = null;
    changeOrdinal = -1;
    evolvesSchema = false;
  }

  WriteInput(StructType rows, TableInfo table, WriteOptions options) {
    changeColumn = options.changeColumn();
    changeOrdinal = changeColumn == null ? -1 : findChangeColumn(rows);
    evolvesSchema = options.evolveSchema();
    ordinals = IntStream.range(0, rows.size()).filter(i -> i != changeOrdinal).toArray();

    List<String> columns = table.definition().columns().stream().map(Field::name).toList();
    List<String> names = new ArrayList<>();
    StructType stored = new StructType();
    for (int ordinal : ordinals) {
      StructField column = rows.fields()[ordinal];
      String name = Names.find(column.name(), columns).orElse(column.name());
      if (!columns.contains(name) && !evolvesSchema) {
        throw new LakeException.InvalidInput(
            "table %s has no column \"%s\"; drop it from the rows, or set the option %s"
                .formatted(table.name(), name, WriteOptions.EVOLVE_SCHEMA));
      }
      if (names.contains(name)) {
        throw new LakeException.InvalidInput("the rows have two columns \"" + name + "\"");
      }
      names.add(name);
      stored = stored.add(name, column.dataType());
    }
    for (Field column : table.definition().columns()) {
      if (!column.nullable() && !names.contains(column.name())) {
        throw new LakeException.InvalidInput(
            "the rows lack the column \"%s\" of table %s, which cannot be NULL"
                .formatted(column.name(), table.name()));
      }
    }
    fields = SparkTypes.toLake(stored.asNullable()).toArray(Field[]::new);
  }

  private int findChangeColumn(StructType rows) {
    List<String> names = List.of(rows.fieldNames());
    int ordinal = Names.find(changeColumn, names).map(names::indexOf).orElse(-1);
    if (ordinal < 0 || !rows.fields()[ordinal].dataType().equals(DataTypes.StringType)) {
      throw new LakeException.InvalidInput(
          "the option %s names \"%s\", but the rows have no string column of that name"
              .formatted(WriteOptions.CHANGE_COLUMN, changeColumn));
    }
    return ordinal;
  }

  List<Field> fields() {
    return List.of(fields);
  }

  /** For each of the {@link #fields}, its place in a row. */
  int[] ordinals() {
    return ordinals.clone();
  }

  boolean evolvesSchema() {
    return evolvesSchema;
  }

  Change changeOf(InternalRow row) {
    if (changeOrdinal < 0) {
      return Change.INSERT;
    }
    UTF8String type = row.isNullAt(changeOrdinal) ? null : row.getUTF8String(changeOrdinal);
    if (INSERT.equals(type)) {
      return Change.INSERT;
    } else if (UPDATE_AFTER.equals(type)) {
      return Change.UPDATE_AFTER;
    } else if (UPDATE_BEFORE.equals(type)) {
      return Change.UPDATE_BEFORE;
    } else if (DELETE.equals(type)) {
      return Change.DELETE;
    }
    throw new LakeException.InvalidInput(
        "column \"%s\" holds %.20s, which is not +I, -U, +U or -D".formatted(changeColumn, type));
  }
}
