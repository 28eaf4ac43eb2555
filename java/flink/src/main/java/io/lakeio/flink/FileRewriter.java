package io.lakeio.flink;

import io.lakeio.Change;
import io.lakeio.Split;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.RowData;

/**
 * Carries out an UPDATE or a DELETE on a keyless table. Its input is the rows that matched: their
 * new values if any, and then their places, as {@link LocatedRows} gave them. It writes each file
 * that had such a row again.
 *
 * <p>Flink could instead send every row that stays, but it finds those by NOT, which loses the rows
 * whose condition is NULL.
 */
final class FileRewriter extends LakeSinkWriter {
  private static final class Edits {
    final BitSet gone = new BitSet();
    final Map<Integer, RowData> replacements = new HashMap<>();
  }

  private final List<Split> files;
  private final boolean updates;
  private final boolean ordered;
  private final TypeSerializer<RowData> copier;
  private final SortedMap<Integer, Edits> editsByFile = new TreeMap<>();

  /** The rows of one file mostly come together. */
  private int currentFile = -1;

  private Edits current;

  /** In a table that is {@code ordered}, an updated row keeps its place. */
  FileRewriter(
      RowWriter out, WriteOperation operation, boolean ordered, WriterInitContext context) {
    super(out, Change.INSERT, 0, context);
    this.files = operation.files;
    this.updates = operation.kind == WriteOperation.Kind.UPDATE;
    this.ordered = ordered;
    this.copier = context.createInputSerializer();
  }

  static int fileOf(RowData row) {
    return row.getInt(row.getArity() - 2);
  }

  @Override
  void accept(RowData row) {
    if (fileOf(row) != currentFile) {
      currentFile = fileOf(row);
      current = editsByFile.computeIfAbsent(currentFile, file -> new Edits());
    }
    int position = row.getInt(row.getArity() - 1);
    current.gone.set(position);
    if (updates && ordered) {
      current.replacements.put(position, copier.copy(row));
    } else if (updates) {
      super.accept(row);
    }
  }

  @Override
  List<Integer> finishFiles() {
    editsByFile.forEach((file, edits) -> rewrite(files.get(file), edits));
    return new ArrayList<>(editsByFile.keySet());
  }

  private void rewrite(Split file, Edits edits) {
    LocatedRows.forEach(
        out.lake(),
        file,
        out.columnCount(),
        (row, position) -> {
          if (!edits.gone.get(position)) {
            super.accept(row);
          } else if (updates && ordered) {
            super.accept(edits.replacements.remove(position));
          }
        });
  }
}
