package io.lakeio.flink;

import io.lakeio.Field;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;

/**
 * The equalities of a lookup join. Flink hands over all of them, constants too, as one probe row,
 * and checks none itself. Those on the primary key find a row, and the others test it.
 */
final class JoinKeys implements Serializable {
  private static final long serialVersionUID = 1L;

  private final List<Field> key;

  // Each pair of lists reads the same columns from a probe and from the table's row.
  private final List<RowData.FieldGetter> keyOfProbe = new ArrayList<>();
  private final List<RowData.FieldGetter> keyOfRow = new ArrayList<>();
  private final List<RowData.FieldGetter> othersOfProbe = new ArrayList<>();
  private final List<RowData.FieldGetter> othersOfRow = new ArrayList<>();

  /** Each path leads to a column of the read, in the order of the probe's values. */
  JoinKeys(TableRead read, int[][] paths) {
    key = read.key;
    List<Field> joined = new ArrayList<>();
    for (int[] path : paths) {
      Field column = read.columns.get(path[0]);
      if (path.length > 1 || !column.type().children().isEmpty()) {
        throw new ValidationException(
            String.format(
                "a lookup join cannot compare the nested column '%s' of %s; join on the key alone,"
                    + " and compare it in a later step",
                column.name(), read.table));
      }
      joined.add(column);
    }
    if (key.isEmpty() || !joined.containsAll(key)) {
      throw new ValidationException(
          String.format(
              "a lookup join needs an equality on each column of the primary key, but %s and the"
                  + " join is on %s; use a regular join",
              key.isEmpty()
                  ? read.table + " has no key"
                  : "the key of " + read.table + " is " + TableRead.names(key),
              TableRead.names(joined)));
    }
    for (Field column : key) {
      keyOfProbe.add(new ProbeValue(column.type(), joined.indexOf(column)));
      keyOfRow.add(TableRead.getter(column, read.columns));
    }
    for (Field column : joined) {
      if (!key.contains(column)) {
        othersOfProbe.add(new ProbeValue(column.type(), joined.indexOf(column)));
        othersOfRow.add(TableRead.getter(column, read.columns));
      }
    }
  }

  /** The primary key that a probe asks for, or null if no row can have it. */
  GenericRowData keyOfProbe(RowData probe) {
    GenericRowData values = values(probe, keyOfProbe);
    for (int i = 0; i < key.size(); i++) {
      if (values.isNullAt(i)) {
        return null;
      }
    }
    return values;
  }

  GenericRowData keyOfRow(RowData row) {
    return values(row, keyOfRow);
  }

  /** The probe's values that are not of the key, for {@link #matches}. */
  GenericRowData conditions(RowData probe) {
    return values(probe, othersOfProbe);
  }

  boolean matches(RowData row, GenericRowData conditions) {
    for (int i = 0; i < othersOfRow.size(); i++) {
      Object wanted = conditions.getField(i);
      if (wanted == null
          || !Objects.deepEquals(wanted, own(othersOfRow.get(i).getFieldOrNull(row)))) {
        return false;
      }
    }
    return true;
  }

  /** Gives values that outlive the row, and are equal where the table takes them for equal. */
  static GenericRowData values(RowData row, List<RowData.FieldGetter> columns) {
    GenericRowData values = new GenericRowData(columns.size());
    for (int i = 0; i < columns.size(); i++) {
      values.setField(i, own(columns.get(i).getFieldOrNull(row)));
    }
    return values;
  }

  /** Adding zero turns -0 into 0. */
  private static Object own(Object value) {
    if (value instanceof BinaryStringData) {
      return ((BinaryStringData) value).copy();
    } else if (value instanceof byte[]) {
      return ((byte[]) value).clone();
    } else if (value instanceof Float) {
      return (Float) value + 0.0f;
    } else if (value instanceof Double) {
      return (Double) value + 0.0;
    }
    return value;
  }
}
