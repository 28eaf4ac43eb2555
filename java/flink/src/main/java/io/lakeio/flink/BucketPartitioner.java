package io.lakeio.flink;

import io.lakeio.BucketHash;
import io.lakeio.Field;
import java.util.List;
import org.apache.flink.runtime.io.network.api.writer.SubtaskStateMapper;
import org.apache.flink.runtime.plugable.SerializationDelegate;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/**
 * Sends each key to one writer. Any function of the key would be correct, since writers bucket
 * their rows themselves. This one gives each bucket to as few writers as it can, because each
 * writer of a bucket adds a file to it at every checkpoint.
 */
final class BucketPartitioner extends StreamPartitioner<RowData> {
  private static final long serialVersionUID = 1L;

  private final List<Field> columns;
  private final List<String> partitionKey;
  private final List<String> bucketKey;
  private final int buckets;
  private transient KeyHash partitionHash;
  private transient KeyHash keyHash;

  /** Either key may be empty. Without a bucket key there is one bucket. */
  BucketPartitioner(
      List<Field> columns, List<String> partitionKey, List<String> bucketKey, int buckets) {
    this.columns = columns;
    this.partitionKey = partitionKey;
    this.bucketKey = bucketKey;
    this.buckets = buckets;
  }

  /** Lays the buckets side by side on a line, and cuts it into equal parts for the writers. */
  static int writer(int hash, int buckets, int writers) {
    long placeInBucket = ((hash & Integer.MAX_VALUE) / buckets) % writers;
    return (int) (((long) BucketHash.bucket(hash, buckets) * writers + placeInBucket) / buckets);
  }

  /** Spaces a partition's whole buckets evenly around the writers, from a start of its own. */
  static int writer(int partitionHash, int hash, int buckets, int writers) {
    long step = (long) BucketHash.bucket(hash, buckets) * writers / buckets;
    return (int) ((BucketHash.bucket(partitionHash, writers) + step) % writers);
  }

  int writer(RowData row) {
    int hash = keyHash.hash(row);
    return partitionKey.isEmpty() || buckets % numberOfChannels == 0
        ? writer(hash, buckets, numberOfChannels)
        : writer(partitionHash.hash(row), hash, buckets, numberOfChannels);
  }

  @Override
  public void setup(int channels) {
    super.setup(channels);
    partitionHash = new KeyHash(columns, partitionKey);
    keyHash = new KeyHash(columns, bucketKey);
  }

  @Override
  public int selectChannel(SerializationDelegate<StreamRecord<RowData>> record) {
    return writer(record.getInstance().getValue());
  }

  @Override
  public BucketPartitioner copy() {
    return new BucketPartitioner(columns, partitionKey, bucketKey, buckets);
  }

  /**
   * Barriers never overtake rows here. Rows stored in flight would return to their old writer even
   * if the table had been rescaled meanwhile, and a key with two writers has no order.
   */
  @Override
  public boolean isSupportsUnalignedCheckpoint() {
    return false;
  }

  /** Checkpoints of release 0.1.0 may hold rows in flight, whose keys any writer can own. */
  @Override
  public SubtaskStateMapper getDownstreamSubtaskStateMapper() {
    return SubtaskStateMapper.FULL;
  }

  @Override
  public boolean isPointwise() {
    return false;
  }

  @Override
  public String toString() {
    return "BUCKET";
  }
}
