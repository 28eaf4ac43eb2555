package io.lakeio.spark;

import io.lakeio.Change;
import io.lakeio.Field;
import io.lakeio.Type;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DeltaWriter;
import org.apache.spark.sql.connector.write.DeltaWriterFactory;

/**
 * Writes what a DELETE, an UPDATE or a MERGE does to a keyed table, in one task attempt. Deletes
 * and updates are the explicit kinds, which pass the merge engine by. An update of a key forgets
 * the old one, in a write of its own that {@link StagedWrites#inOrder} puts first.
 */
final class KeyedStatementWriter implements DeltaWriter<InternalRow> {
  /** The keys are the columns of Spark's row ids. The rows have no columns in a DELETE. */
  record Factory(WriteTarget target, WriteInput keys, WriteInput rows)
      implements DeltaWriterFactory {
    @Override
    public KeyedStatementWriter createWriter(int partition, long task) {
      return new KeyedStatementWriter(this);
    }
  }

  private final WriteTarget target;
  private final TaskWriter forgotten;
  private final TaskWriter rows;
  private final Type[] keyTypes;

  /** Where each column of the key is in a row. */
  private final int[] keyOrdinals;

  private KeyedStatementWriter(Factory factory) {
    target = factory.target;
    forgotten = new TaskWriter(target, factory.keys);
    rows = new TaskWriter(target, factory.rows);
    List<String> names = factory.rows.fields().stream().map(Field::name).toList();
    keyTypes = factory.keys.fields().stream().map(Field::type).toArray(Type[]::new);
    keyOrdinals = factory.keys.fields().stream().mapToInt(f -> names.indexOf(f.name())).toArray();
  }

  @Override
  public void insert(InternalRow row) {
    rows.write(row, Change.INSERT);
  }

  @Override
  public void delete(InternalRow metadata, InternalRow key) {
    forgotten.write(key, Change.FORGET);
  }

  @Override
  public void update(InternalRow metadata, InternalRow key, InternalRow row) {
    for (int i = 0; i < keyTypes.length; i++) {
      if (!same(keyTypes[i], key, i, row, keyOrdinals[i])) {
        forgotten.write(key, Change.FORGET);
        break;
      }
    }
    rows.write(row, Change.SET);
  }

  /** May call equal keys different, as with NaN: forgetting a key before setting it is harmless. */
  private static boolean same(Type type, InternalRow key, int i, InternalRow row, int j) {
    if (row.isNullAt(j)) {
      return false;
    }
    return switch (type.kind()) {
      case BOOLEAN -> key.getBoolean(i) == row.getBoolean(j);
      case INT8 -> key.getByte(i) == row.getByte(j);
      case INT16 -> key.getShort(i) == row.getShort(j);
      case INT32, DATE -> key.getInt(i) == row.getInt(j);
      case INT64, TIME, TIMESTAMP -> key.getLong(i) == row.getLong(j);
      case FLOAT -> key.getFloat(i) == row.getFloat(j);
      case DOUBLE -> key.getDouble(i) == row.getDouble(j);
      case DECIMAL ->
          key.getDecimal(i, type.precision(), type.scale())
              .equals(row.getDecimal(j, type.precision(), type.scale()));
      case STRING -> key.getUTF8String(i).equals(row.getUTF8String(j));
      case BINARY, FIXED -> Arrays.equals(key.getBinary(i), row.getBinary(j));
      case LIST, MAP, STRUCT -> false;
    };
  }

  @Override
  public StagedWrites commit() {
    String keys = forgotten.prepare();
    try {
      return new StagedWrites(keys, rows.prepare());
    } catch (RuntimeException e) {
      if (keys != null) {
        target.giveUp(List.of(keys));
      }
      throw e;
    }
  }

  @Override
  public void abort() {
    close();
  }

  @Override
  public void close() {
    try (forgotten) {
      rows.close();
    }
  }
}
