package io.lakeio;

import com.google.gson.JsonObject;
import java.io.Serializable;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** A part of a scan that {@link Lake#read} reads apart, in any process. It holds no secret. */
public final class Split implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String text;
  private final long rows;
  private final long bytes;
  private final boolean exact;
  private final int lane;
  private final String file;
  private final long snapshot;
  private final long timeMicros;

  Split(JsonObject json) {
    text = json.toString();
    rows = Json.number(json, "rows");
    bytes = Json.number(json, "bytes");
    exact = json.has("exact");
    lane = Math.toIntExact(Json.number(json, "lane"));
    file = json.has("file") ? json.get("file").getAsString() : "";
    snapshot = Json.number(json, "snapshot");
    timeMicros = Json.number(json, "time_micros");
  }

  /** The inverse of {@link #text}. */
  public static Split parse(String text) {
    return new Split(Json.parseObject(text));
  }

  /** The opaque form that {@link Lake#read} takes, in this and every later release. */
  public String text() {
    return text;
  }

  /** The rows as stored, before the merge and the filter. */
  public long rows() {
    return rows;
  }

  public long bytes() {
    return bytes;
  }

  /** Whether reading gives just {@link #rows} rows. */
  public boolean exact() {
    return exact;
  }

  /** Its lane under {@link Scan#lanes}, or its bucket under {@link Scan#buckets}; otherwise 0. */
  public int lane() {
    return lane;
  }

  /** Names its file or bucket, under {@link Scan#byFile} and {@link Scan#wholeFiles}. */
  public String file() {
    return file;
  }

  /** The snapshot that it reads, or the commit whose changes it reads. */
  public long snapshot() {
    return snapshot;
  }

  /** The time of the commit, for a split of changes. */
  public Instant time() {
    return Instant.EPOCH.plus(timeMicros, ChronoUnit.MICROS);
  }
}
