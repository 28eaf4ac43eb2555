package io.lakeio;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Loads the shim once for each class loader, and the library once for each process.
 *
 * <p>Files are unpacked into a new folder that only this user can enter, and deleted as soon as
 * they are mapped. So no JVM ever sees another's half-written file, and nothing is left behind.
 */
final class NativeLibrary {
  private static final String FOLDER_PROPERTY = "lakeio.tmpdir";
  private static final String SHIM = "liblakeio-jni.so";

  /** String literals are interned, so this one object is the same in every class loader. */
  private static final Object PROCESS_LOCK = "io.lakeio.NativeLibrary.PROCESS_LOCK";

  private static volatile boolean ready;
  private static boolean shimLoaded;

  private NativeLibrary() {}

  /** Throws {@link UnsatisfiedLinkError} with the cause. A later call tries again. */
  static void load() {
    if (ready) {
      return;
    }
    synchronized (PROCESS_LOCK) {
      if (ready) {
        return;
      }
      String parent = System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir"));
      try {
        loadThrough(Files.createTempDirectory(Path.of(parent), "lakeio-").toAbsolutePath());
      } catch (IOException e) {
        throw folderError("cannot unpack its native library into " + parent, e);
      }
      ready = true;
    }
  }

  private static void loadThrough(Path folder) throws IOException {
    try {
      if (!shimLoaded) {
        loadShim(unpack(SHIM, folder.resolve(SHIM)));
        shimLoaded = true;
      }
      String name = "liblakeio-" + contentHash() + ".so";
      try (Memory memory = new Memory()) {
        if (!Native.bindLoaded(memory.text(name))) {
          Native.bindFile(memory.text(unpack("liblakeio.so", folder.resolve(name)).toString()));
        }
      }
    } finally {
      delete(folder);
    }
  }

  private static void loadShim(Path file) {
    try {
      System.load(file.toString());
    } catch (UnsatisfiedLinkError e) {
      Path parent = file.getParent().getParent();
      throw folderError("cannot run native code in " + parent + ", which may be mounted noexec", e);
    }
  }

  private static String contentHash() throws IOException {
    try (InputStream hash = open("liblakeio.sha256")) {
      return new String(hash.readAllBytes(), US_ASCII).trim();
    }
  }

  private static Path unpack(String resource, Path file) throws IOException {
    try (InputStream content = open(resource)) {
      Files.copy(content, file);
    }
    return file;
  }

  private static InputStream open(String resource) {
    String system = System.getProperty("os.name");
    String processor = System.getProperty("os.arch").replace("amd64", "x86_64");
    InputStream content =
        NativeLibrary.class.getResourceAsStream("native/linux-" + processor + "/" + resource);
    if (content == null || !system.equals("Linux")) {
      throw new UnsatisfiedLinkError(
          String.format(
              "this lakeio jar has no native library for %s on %s; lakeio runs on Linux, from a jar"
                  + " that was built on the same kind of processor",
              system, processor));
    }
    return content;
  }

  /** A file that cannot be deleted, as on NFS while it is mapped, is no reason to fail. */
  private static void delete(Path folder) {
    File[] files = folder.toFile().listFiles();
    if (files != null) {
      for (File file : files) {
        file.delete();
      }
    }
    folder.toFile().delete();
  }

  private static UnsatisfiedLinkError folderError(String problem, Throwable cause) {
    UnsatisfiedLinkError error =
        new UnsatisfiedLinkError(
            String.format(
                "lakeio %s; name another folder with -D%s (%s)", problem, FOLDER_PROPERTY, cause));
    error.initCause(cause);
    return error;
  }
}
