package io.lakeio.flink;

import io.lakeio.Field;
import java.util.List;
import org.apache.flink.runtime.io.network.api.writer.SubtaskStateMapper;
import org.apache.flink.runtime.plugable.SerializationDelegate;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/**
 * Sends each key to one writer. Any function of the key would be correct, since writers bucket
 * their rows themselves. This one loads all writers equally and gives each bucket to as few as it
 * can, because each writer of a bucket adds a file to it at every checkpoint.
 */
final class BucketPartitioner extends StreamPartitioner<RowData> {
  private static final long serialVersionUID = 1L;

  private final List<Field> columns;
  private final List<String> bucketKey;
  private final int buckets;
  private transient KeyHash keyHash;

  BucketPartitioner(List<Field> columns, List<String> bucketKey, int buckets) {
    this.columns = columns;
    this.bucketKey = bucketKey;
    this.buckets = buckets;
  }

  /** Lays the buckets side by side on a line, and cuts it into equal parts for the writers. */
  static int writer(int hash, int buckets, int writers) {
    long placeInBucket = ((hash & Integer.MAX_VALUE) / buckets) % writers;
    return (int) (((long) bucket(hash, buckets) * writers + placeInBucket) / buckets);
  }

  static int bucket(int hash, int buckets) {
    return (hash & Integer.MAX_VALUE) % buckets;
  }

  @Override
  public void setup(int channels) {
    super.setup(channels);
    keyHash = new KeyHash(columns, bucketKey);
  }

  @Override
  public int selectChannel(SerializationDelegate<StreamRecord<RowData>> record) {
    return writer(keyHash.hash(record.getInstance().getValue()), buckets, numberOfChannels);
  }

  @Override
  public StreamPartitioner<RowData> copy() {
    return new BucketPartitioner(columns, bucketKey, buckets);
  }

  /** After a rescale, any writer may own a key that an unaligned checkpoint caught in flight. */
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
