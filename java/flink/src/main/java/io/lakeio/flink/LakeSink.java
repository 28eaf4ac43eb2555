package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.Field;
import io.lakeio.TableDefinition;
import io.lakeio.TableInfo;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.RowData;

/**
 * Writes a table exactly once, keeping the order of each key.
 *
 * <p>Between two checkpoints all rows of a key reach one writer, so the staged writes of a
 * checkpoint share no key. All of them go to the first committer subtask, which Flink calls once
 * for each checkpoint, in order, recovered ones first. So the order of commits is the order of the
 * stream, even if a restore changes the parallelism and keys move to other writers.
 */
final class LakeSink
    implements Sink<RowData>,
        SupportsPreWriteTopology<RowData>,
        SupportsPreCommitTopology<String, String>,
        SupportsCommitter<String> {
  private static final long serialVersionUID = 1L;

  private final LakeSettings settings;
  private final String table;
  private final List<Field> columns;
  private final List<String> bucketKey;
  private final int buckets;
  private final String mergeEngine;

  LakeSink(LakeSettings settings, TableInfo table) {
    this.settings = settings;
    this.table = table.name();
    this.columns = table.definition().columns();
    this.bucketKey = bucketKey(table.definition());
    this.buckets = table.buckets();
    this.mergeEngine = table.mergeEngine();
  }

  /** The columns within whose values the rows keep their order. */
  private static List<String> bucketKey(TableDefinition table) {
    String option = table.options().get("bucket-key");
    return option == null
        ? table.primaryKey()
        : Arrays.stream(option.split(",", -1)).map(String::strip).collect(toList());
  }

  @Override
  public DataStream<RowData> addPreWriteTopology(DataStream<RowData> rows) {
    if (buckets == 0) {
      return rows;
    }
    if (!mergeEngine.isEmpty() && !mergeEngine.equals("deduplicate")) {
      refuseMaterializer(rows.getTransformation());
    }
    // DataStream.partitionCustom would rule out unaligned checkpoints for the whole job.
    BucketPartitioner partitioner = new BucketPartitioner(columns, bucketKey, buckets);
    return new DataStream<>(
        rows.getExecutionEnvironment(),
        new PartitionTransformation<>(rows.getTransformation(), partitioner));
  }

  /** Only the finished plan shows whether the planner added one, and only by its name. */
  private void refuseMaterializer(Transformation<?> input) {
    for (Transformation<?> step : input.getTransitivePredecessors()) {
      if (step.getName().startsWith("SinkMaterializer")) {
        throw new ValidationException(
            String.format(
                "Flink's upsert materializer would rewrite the rows that the '%s' merge engine of"
                    + " %s must see; set table.exec.sink.upsert-materialize=NONE",
                mergeEngine, table));
      }
    }
  }

  @Override
  public SinkWriter<RowData> createWriter(WriterInitContext context) {
    return new LakeSinkWriter(settings, table, columns);
  }

  @Override
  public DataStream<CommittableMessage<String>> addPreCommitTopology(
      DataStream<CommittableMessage<String>> stagedWrites) {
    return stagedWrites.global();
  }

  @Override
  public Committer<String> createCommitter(CommitterInitContext context) {
    SharedLake lake = new SharedLake(settings);
    return new LakeCommitter(stagedWrites -> lake.get().commit(stagedWrites), lake::close);
  }

  @Override
  public SimpleVersionedSerializer<String> getWriteResultSerializer() {
    return StateSerializer.STAGED_WRITE;
  }

  @Override
  public SimpleVersionedSerializer<String> getCommittableSerializer() {
    return StateSerializer.STAGED_WRITE;
  }
}
