package io.lakeio.spark;

import java.io.Serializable;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;

/**
 * How to reach a lake. The values may hold secrets, so they travel only inside serialized tasks:
 * never in a name, a description, a table property or a checkpoint.
 */
final class LakeSettings implements Serializable {
  private static final long serialVersionUID = 1L;

  private final TreeMap<String, String> values;

  LakeSettings(Map<String, String> settings) {
    values = new TreeMap<>(settings);
    String warehouse = values.getOrDefault("warehouse", "");
    // An executor would resolve a relative folder against its own working directory.
    if (!warehouse.isEmpty() && !warehouse.contains(":/")) {
      values.put("warehouse", Path.of(warehouse).toAbsolutePath().toString());
    }
  }

  /** Borrows the process's lake for these settings, on the driver or an executor. */
  SharedLake open() {
    return SharedLake.borrow(Map.copyOf(values));
  }
}
