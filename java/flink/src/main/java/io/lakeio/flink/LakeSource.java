package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.Field;
import io.lakeio.Scan;
import io.lakeio.Table;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.table.data.RowData;

/** Reads the merged rows of one snapshot. It is immutable. */
final class LakeSource implements Source<RowData, LakeSplit, List<LakeSplit>> {
  private static final long serialVersionUID = 1L;

  private final LakeSettings settings;
  private final String tableName;
  private final List<Field> columns;

  /** Null for the snapshot that is the latest when the job starts. */
  private final Long snapshot;

  /** Null for none. It holds for each split, and Flink applies it to the whole. */
  private final Long limit;

  LakeSource(
      LakeSettings settings, String tableName, List<Field> columns, Long snapshot, Long limit) {
    this.settings = settings;
    this.tableName = tableName;
    this.columns = columns;
    this.snapshot = snapshot;
    this.limit = limit;
  }

  LakeSource withProjection(int[] positions) {
    List<Field> kept = Arrays.stream(positions).mapToObj(columns::get).collect(toList());
    return new LakeSource(settings, tableName, kept, snapshot, limit);
  }

  LakeSource withLimit(long rows) {
    return new LakeSource(settings, tableName, columns, snapshot, rows);
  }

  List<LakeSplit> plan() {
    try (SharedLake lake = new SharedLake(settings);
        Table table = lake.get().table(tableName)) {
      Scan scan = table.scan().columns(columns.stream().map(Field::name).collect(toList()));
      if (snapshot != null) {
        scan.snapshot(snapshot);
      }
      if (limit != null) {
        scan.limit(limit);
      }
      List<LakeSplit> splits = new ArrayList<>();
      scan.splits().forEach(text -> splits.add(new LakeSplit(splits.size(), text, 0)));
      return splits;
    }
  }

  @Override
  public Boundedness getBoundedness() {
    return Boundedness.BOUNDED;
  }

  @Override
  public SplitEnumerator<LakeSplit, List<LakeSplit>> createEnumerator(
      SplitEnumeratorContext<LakeSplit> context) {
    return new LakeEnumerator(context, this::plan);
  }

  @Override
  public SplitEnumerator<LakeSplit, List<LakeSplit>> restoreEnumerator(
      SplitEnumeratorContext<LakeSplit> context, List<LakeSplit> unassigned) {
    return new LakeEnumerator(context, () -> unassigned);
  }

  @Override
  public SourceReader<RowData, LakeSplit> createReader(SourceReaderContext context) {
    return new LakeSourceReader(settings, columns, context::sendSplitRequest);
  }

  @Override
  public SimpleVersionedSerializer<LakeSplit> getSplitSerializer() {
    return StateSerializer.SPLIT;
  }

  @Override
  public SimpleVersionedSerializer<List<LakeSplit>> getEnumeratorCheckpointSerializer() {
    return StateSerializer.SPLITS;
  }
}
