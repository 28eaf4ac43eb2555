package io.lakeio.spark;

import io.lakeio.LakeException;
import io.lakeio.ParquetFiles;
import io.lakeio.ParquetScan;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.Metadata;

/** The options of {@link ParquetFormat}. Those that are not its own are lake options. */
final class ParquetOptions {
  /** Spark would copy these settings into plans if the format asked it to pass them on. */
  private static final String SESSION_PREFIX = "spark.datasource." + ParquetFormat.NAME + ".";

  private static final Map<String, String> SPARK_CODECS =
      Map.of("uncompressed", "none", "lz4_raw", "lz4");

  private final List<String> paths = new ArrayList<>();
  private final boolean mergeSchema;
  private final boolean recursive;
  private final boolean ignoreCase;
  private final String compression;
  private final ParquetFiles files;

  ParquetOptions(Map<String, String> given) {
    SQLConf conf = SQLConf.get();
    Map<String, String> options = new TreeMap<>();
    for (var settings = conf.getAllConfs().iterator(); settings.hasNext(); ) {
      var setting = settings.next();
      if (setting._1().startsWith(SESSION_PREFIX)) {
        options.put(lower(setting._1().substring(SESSION_PREFIX.length())), setting._2());
      }
    }
    given.forEach((key, value) -> options.put(lower(key), value));
    if (options.containsKey("paths")) {
      String json = "{\"paths\": " + options.remove("paths") + "}";
      paths.addAll(List.of(Metadata.fromJson(json).getStringArray("paths")));
    }
    if (options.containsKey("path")) {
      paths.add(options.remove("path"));
    }
    // An executor would resolve a relative path against its own working directory.
    paths.replaceAll(p -> p.isEmpty() || p.contains(":/") || p.startsWith("/") ? p : absolute(p));
    mergeSchema = takeFlag(options, "mergeSchema", true);
    recursive = takeFlag(options, "recursiveFileLookup", false);
    ignoreCase = !conf.caseSensitiveAnalysis();
    String codec = options.containsKey("compression") ? lower(options.remove("compression")) : "";
    compression = SPARK_CODECS.getOrDefault(codec, codec);
    files = new ParquetFiles(options);
  }

  private static String absolute(String path) {
    return Path.of("").toAbsolutePath() + "/" + path;
  }

  private static String lower(String text) {
    return text.toLowerCase(Locale.ROOT);
  }

  private static boolean takeFlag(Map<String, String> options, String name, boolean otherwise) {
    String value = options.remove(lower(name));
    if (value != null && !List.of("true", "false").contains(lower(value))) {
      throw new LakeException.InvalidInput(
          "the option " + name + " is '" + value + "'; set it to true or false");
    }
    return value == null ? otherwise : Boolean.parseBoolean(value);
  }

  List<String> paths() {
    return paths;
  }

  boolean mergeSchema() {
    return mergeSchema;
  }

  boolean sameName(String one, String other) {
    return ignoreCase ? one.equalsIgnoreCase(other) : one.equals(other);
  }

  String compression() {
    return compression;
  }

  ParquetFiles files() {
    return files;
  }

  ParquetScan newScan() {
    return files.newScan(paths).recursive(recursive).ignoreCase(ignoreCase);
  }
}
