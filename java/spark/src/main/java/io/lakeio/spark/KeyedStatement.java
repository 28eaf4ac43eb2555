package io.lakeio.spark;

import io.lakeio.Commit;
import java.util.List;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.DeltaBatchWrite;
import org.apache.spark.sql.connector.write.DeltaWrite;
import org.apache.spark.sql.connector.write.DeltaWriteBuilder;
import org.apache.spark.sql.connector.write.DeltaWriterFactory;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsDelta;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A statement on a keyed table, which writes only the rows that it changes. */
final class KeyedStatement extends Statement implements SupportsDelta {
  /** Null if Spark has found that no row of the target can match. */
  private LakeScanBuilder scan;

  private boolean scansTwice;
  private long snapshot;

  KeyedStatement(LakeTable table, Command command) {
    super(table, command);
  }

  @Override
  public NamedReference[] rowId() {
    List<String> key = table.info().definition().primaryKey();
    return key.stream().map(Names::column).toArray(NamedReference[]::new);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    scansTwice = scan != null;
    snapshot = table.snapshot();
    scan = new LakeScanBuilder(table, false, exactly());
    return scan;
  }

  private Commit operation(Commit commit) {
    return scan == null
        ? commit
        : afterReading(commit, snapshot, scansTwice ? List.of() : scan.filters());
  }

  @Override
  public DeltaWriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    WriteInput keys = new WriteInput(info.rowIdSchema().orElseThrow());
    DeltaWriterFactory writers =
        new KeyedStatementWriter.Factory(target, keys, new WriteInput(info.schema()));
    return new DeltaWriteBuilder() {
      @Override
      public DeltaWrite build() {
        return new Changes(writers);
      }
    };
  }

  private final class Changes extends ClusteredWrite implements DeltaWrite {
    private final DeltaWriterFactory writers;

    Changes(DeltaWriterFactory writers) {
      super(table.info(), true);
      this.writers = writers;
    }

    @Override
    public DeltaBatchWrite toBatch() {
      return new Job(writers, new JobCommit(target, KeyedStatement.this::operation));
    }
  }

  private static final class Job extends JobWrite implements DeltaBatchWrite {
    Job(DeltaWriterFactory writers, JobCommit commit) {
      super(writers, commit);
    }

    @Override
    public DeltaWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
      return (DeltaWriterFactory) super.createBatchWriterFactory(info);
    }
  }
}
