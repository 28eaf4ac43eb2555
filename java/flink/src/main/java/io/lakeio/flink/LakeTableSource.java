package io.lakeio.flink;

import io.lakeio.TableInfo;
import java.util.Arrays;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.types.DataType;

/** Takes the planner's projection and limit into a bounded read. */
final class LakeTableSource
    implements ScanTableSource, SupportsProjectionPushDown, SupportsLimitPushDown {
  private LakeSource source;

  LakeTableSource(LakeSettings settings, TableInfo table, ReadableConfig options) {
    this(
        new LakeSource(
            settings,
            table.name(),
            table.definition().columns(),
            options.get(SourceOptions.SNAPSHOT_ID),
            null));
  }

  LakeTableSource(LakeSource source) {
    this.source = source;
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return ChangelogMode.insertOnly();
  }

  @Override
  public boolean supportsNestedProjection() {
    return false;
  }

  @Override
  public void applyProjection(int[][] paths, DataType producedType) {
    source = source.withProjection(Arrays.stream(paths).mapToInt(path -> path[0]).toArray());
  }

  @Override
  public void applyLimit(long limit) {
    source = source.withLimit(limit);
  }

  @Override
  public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
    return SourceProvider.of(source);
  }

  @Override
  public DynamicTableSource copy() {
    return new LakeTableSource(source);
  }

  @Override
  public String asSummaryString() {
    return "lakeio";
  }
}
