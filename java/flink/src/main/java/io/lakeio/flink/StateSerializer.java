package io.lakeio.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** The stored forms of the connector's checkpoint state. Savepoints outlive releases. */
abstract class StateSerializer<T> implements SimpleVersionedSerializer<T> {
  private static final int VERSION = 1;

  static final StateSerializer<String> STAGED_WRITE =
      new StateSerializer<>() {
        @Override
        void write(String stagedWrite, DataOutputSerializer out) throws IOException {
          writeText(stagedWrite, out);
        }

        @Override
        String read(DataInputDeserializer in) throws IOException {
          return readText(in);
        }
      };

  static final StateSerializer<LakeSplit> SPLIT =
      new StateSerializer<>() {
        @Override
        void write(LakeSplit split, DataOutputSerializer out) throws IOException {
          out.writeInt(split.number);
          out.writeLong(split.rowsRead);
          writeText(split.text, out);
        }

        @Override
        LakeSplit read(DataInputDeserializer in) throws IOException {
          int number = in.readInt();
          long rowsRead = in.readLong();
          return new LakeSplit(number, readText(in), rowsRead);
        }
      };

  static final StateSerializer<List<LakeSplit>> SPLITS =
      new StateSerializer<>() {
        @Override
        void write(List<LakeSplit> splits, DataOutputSerializer out) throws IOException {
          out.writeInt(splits.size());
          for (LakeSplit split : splits) {
            SPLIT.write(split, out);
          }
        }

        @Override
        List<LakeSplit> read(DataInputDeserializer in) throws IOException {
          List<LakeSplit> splits = new ArrayList<>();
          for (int left = in.readInt(); left > 0; left--) {
            splits.add(SPLIT.read(in));
          }
          return splits;
        }
      };

  abstract void write(T value, DataOutputSerializer out) throws IOException;

  abstract T read(DataInputDeserializer in) throws IOException;

  @Override
  public int getVersion() {
    return VERSION;
  }

  @Override
  public byte[] serialize(T value) throws IOException {
    DataOutputSerializer out = new DataOutputSerializer(256);
    write(value, out);
    return out.getCopyOfBuffer();
  }

  @Override
  public T deserialize(int version, byte[] serialized) throws IOException {
    if (version != VERSION) {
      throw new IOException(
          "this state has version "
              + version
              + ", from a newer lakeio-flink.jar: restore with that");
    }
    return read(new DataInputDeserializer(serialized));
  }

  /** Unlike {@code writeUTF}, this takes more than 64 KiB. */
  private static void writeText(String value, DataOutputSerializer out) throws IOException {
    byte[] text = value.getBytes(UTF_8);
    out.writeInt(text.length);
    out.write(text);
  }

  private static String readText(DataInputDeserializer in) throws IOException {
    byte[] text = new byte[in.readInt()];
    in.readFully(text);
    return new String(text, UTF_8);
  }
}
