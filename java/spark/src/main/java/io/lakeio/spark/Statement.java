package io.lakeio.spark;

import io.lakeio.Commit;
import io.lakeio.Filter;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.connector.write.RowLevelOperation;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A DELETE, an UPDATE or a MERGE that Spark runs as a job. It reads one snapshot of its target, and
 * tells the commit which rows of it, so that the library can order it among the commits made since.
 */
abstract class Statement implements RowLevelOperation {
  final LakeTable table;
  final WriteTarget target;
  private final Command command;

  Statement(LakeTable table, Command command) {
    this.table = table;
    this.target = new WriteTarget(table.settings(), table.info().ref());
    this.command = command;
  }

  static Statement of(LakeTable table, Command command) {
    return table.isKeyed()
        ? new KeyedStatement(table, command)
        : new KeylessStatement(table, command);
  }

  /** Rows that are read are written back, so no session setting may cost them digits. */
  static ReadOptions exactly() {
    return new ReadOptions(
        new CaseInsensitiveStringMap(Map.of(ReadOptions.TRUNCATE_NANOS, "false")));
  }

  /** Marks a commit as the result of reading the rows that match all of the filters. */
  final Commit afterReading(Commit commit, long snapshot, List<Filter> filters) {
    Commit marked = command == Command.DELETE ? commit.delete(snapshot) : commit.update(snapshot);
    return filters.isEmpty() ? marked : marked.filter(Filter.and(filters));
  }

  @Override
  public Command command() {
    return command;
  }

  @Override
  public String description() {
    return command + " on " + table.name();
  }
}
