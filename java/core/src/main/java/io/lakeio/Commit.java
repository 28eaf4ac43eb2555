package io.lakeio;

import static java.util.stream.Collectors.toList;

import com.google.gson.JsonObject;
import java.util.List;

/**
 * Builds the commit that ends a job on one table. By default it appends. After an error the writes
 * are still staged, to commit again or for {@link Lake#abort}.
 */
public final class Commit {
  private final Handle table;
  private final JsonObject request = new JsonObject();

  Commit(Handle table, List<String> stagedWrites) {
    this.table = table;
    request.add("writes", Json.parse(Lake.arrayOf(stagedWrites)));
  }

  /**
   * Makes the commit happen once. If one had this id, {@link #run} returns its snapshot, and gives
   * up those of these writes that it did not publish.
   */
  public Commit id(String id) {
    request.addProperty("id", id);
    return this;
  }

  /** Records names for {@link Table#findCommit}. Unlike an id, they never hold a commit back. */
  public Commit marks(List<String> marks) {
    request.add("marks", Json.array(marks));
    return this;
  }

  /** The writes replace the rows of the {@link #filter}, or all. */
  public Commit overwrite() {
    request.addProperty("operation", "overwrite");
    return this;
  }

  /** The writes replace the partitions that they have rows for. */
  public Commit overwritePartitions() {
    request.addProperty("operation", "overwrite_partitions");
    return this;
  }

  /**
   * The writes are the result of an UPDATE or a MERGE that read a snapshot. It takes effect before
   * the plain writes that were committed since, so a stream can neither starve it nor lose a row to
   * it. Any other change to the partitions that it read gives {@link LakeException.Conflict}.
   */
  public Commit update(long readSnapshot) {
    return statement("update", readSnapshot);
  }

  /** Like {@link #update}, for a DELETE. */
  public Commit delete(long readSnapshot) {
    return statement("delete", readSnapshot);
  }

  private Commit statement(String operation, long readSnapshot) {
    request.addProperty("operation", operation);
    request.addProperty("read_snapshot", readSnapshot);
    return this;
  }

  /** The rows that an overwrite replaces, or that an update or a delete read. */
  public Commit filter(Filter filter) {
    request.add("filter", filter.toJson());
    return this;
  }

  /** In a keyless table: the splits of {@link Scan#wholeFiles} that a statement has rewritten. */
  public Commit replacing(List<Split> splits) {
    List<String> texts = splits.stream().map(Split::text).collect(toList());
    request.add("splits", Json.parse(Lake.arrayOf(texts)));
    return this;
  }

  /** Returns the new snapshot, or the latest if there was nothing to do. */
  public Snapshot run() {
    return new Snapshot(table.ask(Native::tableCommit, request).getAsJsonObject());
  }
}
