package io.lakeio.spark;

import io.lakeio.BatchStream;
import io.lakeio.LakeException;
import io.lakeio.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A view such as {@code t$snapshots}. The driver reads it, since it comes from the catalog. */
final class SystemTable implements SupportsRead {
  static final List<String> VIEWS =
      List.of("snapshots", "files", "partitions", "tags", "consumers");

  private static final List<String> VERSIONED = List.of("files", "partitions");

  private final LakeTable table;
  private final String view;
  private final StructType schema;

  SystemTable(LakeTable table, String view) {
    this.table = table;
    this.view = view;
    if (table.isPinned() && !VERSIONED.contains(view)) {
      throw new LakeException.InvalidInput(name() + " has no past versions; leave out AS OF");
    }
    schema =
        table.with(
            open -> {
              // The empty table has the same columns, and no files to list.
              try (BatchStream stream = inspect(open, 0)) {
                return SparkTypes.toSpark(stream.columns());
              }
            });
  }

  private BatchStream inspect(Table open, long snapshot) {
    return VERSIONED.contains(view) ? open.inspect(view, snapshot) : open.inspect(view);
  }

  @Override
  public String name() {
    return table.name() + "$" + view;
  }

  @Override
  @SuppressWarnings("deprecation") // Spark derives columns() from it.
  public StructType schema() {
    return schema;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return () -> new Rows(snapshot(new ReadOptions(options)));
  }

  private long snapshot(ReadOptions options) {
    options.refuseUnknown(false);
    long latest = table.snapshot();
    Span span = Span.of(table, false, options, latest);
    if (span.kind() != Span.Kind.ROWS || (span.through() != latest && !VERSIONED.contains(view))) {
      throw new LakeException.InvalidInput(
          name() + " cannot be read at " + span + "; leave out the option that chooses it");
    }
    return span.through();
  }

  private final class Rows implements LocalScan {
    private final long snapshot;

    Rows(long snapshot) {
      this.snapshot = snapshot;
    }

    @Override
    public StructType readSchema() {
      return schema;
    }

    @Override
    public InternalRow[] rows() {
      return table.with(this::read).toArray(InternalRow[]::new);
    }

    private List<InternalRow> read(Table open) {
      List<InternalRow> rows = new ArrayList<>();
      try (BatchReader reader = new BatchReader(List.of(() -> inspect(open, snapshot)), false)) {
        while (reader.next()) {
          reader.get().rowIterator().forEachRemaining(row -> rows.add(row.copy()));
        }
      }
      return rows;
    }

    @Override
    public String description() {
      return name();
    }
  }
}
