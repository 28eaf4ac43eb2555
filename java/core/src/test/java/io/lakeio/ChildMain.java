package io.lakeio;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** What {@link LoadingTest} runs in JVMs of their own. */
public final class ChildMain {
  private ChildMain() {}

  public static void main(String[] args) throws Exception {
    Path folder = Path.of(args[1]);
    switch (args[0]) {
      case "loaders":
        loadInManyClassLoaders();
        break;
      case "broken-socket":
        uploadToBrokenSockets(folder);
        break;
      case "environment":
        connectWithoutCredentials(folder);
        break;
      default:
        System.out.println("handles: " + LibraryInfo.get().handles());
    }
  }

  /** The first loads race. Then each loader opens a token, which all of them must see. */
  private static void loadInManyClassLoaders() throws Exception {
    List<URL> classPath = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      classPath.add(Path.of(entry).toUri().toURL());
    }
    List<Callable<Object>> loads = new ArrayList<>();
    for (int i = 0; i < 300; i++) {
      ClassLoader loader =
          new URLClassLoader(classPath.toArray(new URL[0]), ClassLoader.getPlatformClassLoader());
      loads.add(
          () -> loader.loadClass(ChildMain.class.getName()).getMethod("openToken").invoke(null));
    }
    ExecutorService threads = Executors.newFixedThreadPool(4);
    try {
      for (Future<Object> load : threads.invokeAll(loads)) {
        load.get();
      }
    } finally {
      threads.shutdown();
    }

    System.out.println("handles: " + LibraryInfo.get().handles());
    long libraries =
        Files.readAllLines(Path.of("/proc/self/maps")).stream()
            .filter(line -> line.matches(".*/liblakeio-[0-9a-f]{64}\\.so.*"))
            .map(line -> line.substring(line.indexOf('/')))
            .distinct()
            .count();
    System.out.println("libraries: " + libraries);
  }

  public static Object openToken() {
    NativeLibrary.load();
    return new Token();
  }

  private static void uploadToBrokenSockets(Path folder) throws IOException {
    byte[] noise = new byte[1_500_000];
    new Random(1).nextBytes(noise);
    TableDefinition definition = TableDefinition.of(List.of(Field.of("noise", Type.BINARY)));
    try (FaultyS3 server = new FaultyS3();
        Lake lake = Lake.connect(server.settings(folder));
        Table table = lake.createTable("t", definition)) {
      // Only some broken uploads raise the signal: in the others the client sees the FIN first.
      IntStream.range(0, 20)
          .mapToObj(
              i ->
                  CompletableFuture.runAsync(
                      () -> upload(table, noise), task -> new Thread(task).start()))
          .collect(toList())
          .forEach(CompletableFuture::join);
      System.out.println("broken uploads: " + server.brokenUploads);
    }
  }

  private static void upload(Table table, byte[] value) {
    try (Writer writer = table.newWriter()) {
      writer.column(0).appendBytes(value, 0, value.length);
      writer.endRow();
      assertThatThrownBy(writer::commit).isInstanceOf(LakeException.StorageError.class);
    }
  }

  private static void connectWithoutCredentials(Path folder) throws IOException {
    try (FaultyS3 server = new FaultyS3()) {
      Map<String, String> settings = new HashMap<>(server.settings(folder));
      settings.keySet().removeAll(Set.of("s3.access-key-id", "s3.secret-access-key", "s3.region"));
      Lake.connect(settings).close();
      System.out.println(server.requests);
    }
  }
}
