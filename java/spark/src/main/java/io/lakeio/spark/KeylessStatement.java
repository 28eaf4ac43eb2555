package io.lakeio.spark;

import io.lakeio.Commit;
import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Split;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A statement on a keyless table, which rewrites whole files.
 *
 * <p>The files that Spark reads are exactly those that the commit replaces. They are first chosen
 * by the statement's filter, and then narrowed to those in which a query of Spark's own, on the
 * same snapshot, finds a row that the statement touches.
 */
final class KeylessStatement extends Statement {
  private final List<Filter> filters = new ArrayList<>();
  private long snapshot;

  /** Null if Spark has found that it need not read the target. */
  private Files files;

  KeylessStatement(LakeTable table, Command command) {
    super(table, command);
  }

  @Override
  public NamedReference[] requiredMetadataAttributes() {
    return new NamedReference[] {Names.column(FileScan.COLUMN)};
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new Choice();
  }

  private final class Choice implements SupportsPushDownV2Filters {
    private final List<Field> columns = table.info().definition().columns();
    private final List<Predicate> pushed = new ArrayList<>();

    /** The filters choose only files, so Spark must still apply them all to the rows. */
    @Override
    public Predicate[] pushPredicates(Predicate[] predicates) {
      for (Predicate predicate : predicates) {
        Filters.toLake(predicate, columns)
            .ifPresent(
                filter -> {
                  filters.add(filter);
                  pushed.add(predicate);
                });
      }
      return predicates;
    }

    @Override
    public Predicate[] pushedPredicates() {
      return pushed.toArray(Predicate[]::new);
    }

    @Override
    public Scan build() {
      if (files != null) {
        throw new IllegalStateException("Spark planned two scans for " + description());
      }
      snapshot = table.snapshot();
      List<String> names = columns.stream().map(Field::name).toList();
      Selection rows =
          new Selection(table, Span.rowsOf(snapshot), names, filters, OptionalLong.empty());
      files = new Files(table, rows.plan(io.lakeio.Scan::wholeFiles));
      return files;
    }
  }

  private static final class Files extends FileScan implements SupportsRuntimeV2Filtering {
    private List<Split> touched;

    Files(LakeTable table, List<Split> candidates) {
      super(table, table.info().definition().columns(), candidates, exactly());
      touched = candidates;
    }

    @Override
    synchronized List<Split> splits() {
      return touched;
    }

    @Override
    public NamedReference[] filterAttributes() {
      return new NamedReference[] {Names.column(COLUMN)};
    }

    @Override
    public synchronized void filter(Predicate[] predicates) {
      for (Predicate predicate : predicates) {
        Expression[] args = predicate.children();
        if (predicate.name().equals("IN")
            && args[0] instanceof NamedReference column
            && Arrays.equals(column.fieldNames(), new String[] {COLUMN})) {
          Set<String> names = new HashSet<>();
          for (int i = 1; i < args.length; i++) {
            names.add(String.valueOf(((Literal<?>) args[i]).value()));
          }
          touched = touched.stream().filter(split -> names.contains(split.file())).toList();
        }
      }
    }
  }

  private Commit operation(Commit commit) {
    if (files != null) {
      return afterReading(commit, snapshot, filters).replacing(files.splits());
    } else if (command() == Command.DELETE) {
      // It would mean that no row stays, and Spark pushes such a DELETE down instead.
      throw new IllegalStateException("Spark planned no scan for " + description());
    }
    return commit;
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    TaskWriters writers = new TaskWriters(target, new WriteInput(info.schema()));
    // Without a join, rows stay in the task that read their file, and so keep their order.
    Write write =
        new ClusteredWrite(table.info(), command() == Command.MERGE) {
          @Override
          public BatchWrite toBatch() {
            return new JobWrite(writers, new JobCommit(target, KeylessStatement.this::operation));
          }
        };
    return new WriteBuilder() {
      @Override
      public Write build() {
        return write;
      }
    };
  }
}
