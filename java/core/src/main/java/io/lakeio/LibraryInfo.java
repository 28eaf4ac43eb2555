package io.lakeio;

import com.google.gson.JsonObject;

/** The state of the native library, which all class loaders of the process share. */
public final class LibraryInfo {
  private final JsonObject info;

  private LibraryInfo(JsonObject info) {
    this.info = info;
  }

  /** Loads the library if need be, and describes it as it is now. */
  public static LibraryInfo get() {
    try (Call call = new Call()) {
      return new LibraryInfo(Json.parseObject(call.runForText(c -> Native.info(call.out(), c))));
    }
  }

  public String version() {
    return info.get("version").getAsString();
  }

  /** The number of open lakes, tables, writers, streams, batches and running calls. */
  public long handles() {
    long ownToken = 1;
    return info.get("handles").getAsLong() - ownToken;
  }

  /** The off-heap memory in use, including open batches. */
  public long memoryBytes() {
    return info.get("memory_bytes").getAsLong();
  }
}
