package io.lakeio;

import com.google.gson.JsonObject;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/**
 * Parquet files and folders that belong to no lake. It holds nothing to close, and shares memory
 * and threads as {@link Lake#connectShared} does. Its serialized form holds its options, secrets
 * too.
 */
public final class ParquetFiles implements Serializable {
  private static final long serialVersionUID = 1L;

  /** What a job does about the files that are in its folder already. */
  public enum Mode {
    /** There must be none, or the job fails with {@link LakeException.AlreadyExists}. */
    CREATE,
    APPEND,
    OVERWRITE
  }

  private final TreeMap<String, String> options;

  /** Takes lake options, such as {@code s3.endpoint}. */
  public ParquetFiles(Map<String, String> options) {
    this.options = new TreeMap<>(options);
  }

  /** Starts a read of files, folders or patterns. */
  public ParquetScan newScan(List<String> uris) {
    JsonObject request = request();
    request.add("uris", Json.array(uris));
    return new ParquetScan(request);
  }

  /** Reads a split of {@link ParquetScan#plan}, in any process. */
  public BatchStream read(String split) {
    JsonObject request = request();
    request.add("split", Json.parse(split));
    return BatchStream.open(request.toString(), Native::parquetRead);
  }

  /**
   * Starts one file, which takes only inserts. {@link Writer#commit} makes it appear, and {@link
   * Writer#prepare} leaves it for {@link #publish}. Either ends the writer.
   *
   * @param compression a value of the table option {@code file.compression}; empty for its default
   */
  public Writer newWriter(String uri, List<Field> columns, String compression) {
    JsonObject request = request();
    request.addProperty("uri", uri);
    request.addProperty("compression", compression);
    return new Writer(request, columns);
  }

  /** Refuses a job that {@link #publish} would refuse now. */
  public void check(String folder, Mode mode) {
    runJob("check", folder, mode, List.of(), List.of());
  }

  /**
   * Makes prepared files appear in their folder, and only then deletes what an overwrite replaces.
   * If some cannot appear, it takes back the others. Either way it does what {@link #discard} does.
   */
  public void publish(String folder, Mode mode, List<String> prepared, List<String> names) {
    runJob("publish", folder, mode, prepared, names);
  }

  /** Removes, as far as it can, the unpublished files that were prepared under these names. */
  public void discard(String folder, List<String> names) {
    runJob("discard", folder, Mode.APPEND, List.of(), names);
  }

  private void runJob(
      String action, String folder, Mode mode, List<String> prepared, List<String> names) {
    JsonObject request = request();
    request.addProperty("action", action);
    request.addProperty("uri", folder);
    request.addProperty("mode", mode.name().toLowerCase(Locale.ROOT));
    request.add("writes", Json.parse(Lake.arrayOf(prepared)));
    request.add("names", Json.array(names));
    try (Call call = new Call()) {
      call.run(c -> Native.parquetFiles(call.text(request.toString()), 0, 0, c));
    }
  }

  private JsonObject request() {
    JsonObject request = new JsonObject();
    request.add("options", Json.object(options));
    request.add("environment", Lake.environment());
    request.addProperty("shared", true);
    return request;
  }
}
