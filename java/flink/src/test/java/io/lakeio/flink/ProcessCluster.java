package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;

/** A stock Flink's job manager and task managers, as processes on the loopback interface. */
final class ProcessCluster implements AutoCloseable {
  private static final String HOST = "127.0.0.1";
  private static final int KILLED = 128 + 9;

  private final Path folder;
  private final Map<String, String> settings = new HashMap<>();
  private final List<Process> processes = new ArrayList<>();

  /** Starts the job manager. The folder takes the settings and the logs. */
  ProcessCluster(Path folder) throws IOException {
    this.folder = Files.createDirectories(folder);
    for (String key :
        List.of(
            "jobmanager.rpc.address",
            "jobmanager.bind-host",
            "taskmanager.host",
            "taskmanager.bind-host",
            "rest.address",
            "rest.bind-address")) {
      settings.put(key, HOST);
    }
    InetAddress loopback = InetAddress.getLoopbackAddress();
    try (ServerSocket rpc = new ServerSocket(0, 0, loopback);
        ServerSocket rest = new ServerSocket(0, 0, loopback)) {
      settings.put("jobmanager.rpc.port", Integer.toString(rpc.getLocalPort()));
      settings.put("rest.port", Integer.toString(rest.getLocalPort()));
    }
    settings.put("io.tmp.dirs", folder.toString());
    settings.put("web.tmpdir", folder.toString());
    settings.put("heartbeat.interval", "300 ms");
    settings.put("cluster.registration.error-delay", "300 ms");
    settings.put("taskmanager.numberOfTaskSlots", "4");
    settings.put("taskmanager.cpu.cores", "1");
    // Flink's start scripts would derive these from the size of the process.
    for (String part :
        List.of(
            "framework.heap.size",
            "framework.off-heap.size",
            "task.heap.size",
            "task.off-heap.size",
            "managed.size",
            "network.min",
            "network.max",
            "jvm-metaspace.size",
            "jvm-overhead.min",
            "jvm-overhead.max")) {
      settings.put("taskmanager.memory." + part, "96m");
    }
    Files.write(
        folder.resolve("config.yaml"),
        settings.entrySet().stream().map(s -> s.getKey() + ": " + s.getValue()).collect(toList()));
    start("org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint");
  }

  /** The settings of a client whose jobs run here. */
  Configuration client() {
    Configuration config = Configuration.fromMap(settings);
    config.setString("execution.target", "remote");
    config.setString("rest.retry.delay", "300 ms");
    config.setString("rest.retry.max-attempts", "400");
    return config;
  }

  Process startTaskManager() throws IOException {
    return start("org.apache.flink.runtime.taskexecutor.TaskManagerRunner");
  }

  private Process start(String mainClass) throws IOException {
    String classPath =
        String.join(
            File.pathSeparator,
            FlinkFixture.provided("LAKEIO_FLINK_LIB") + "/*",
            System.getProperty("lakeio.jar"),
            Brake.class.getProtectionDomain().getCodeSource().getLocation().getPath());
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx512m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Djava.io.tmpdir=" + folder,
                "-cp",
                classPath,
                mainClass,
                "--configDir",
                folder.toString())
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("process-" + processes.size() + ".log").toFile())
            .start();
    processes.add(process);
    return process;
  }

  /** Sends SIGKILL, and returns whether that is what ended the process. */
  static boolean kill(Process process) {
    return process.destroyForcibly().onExit().join().exitValue() == KILLED;
  }

  boolean killJobManager() {
    return kill(processes.get(0));
  }

  @Override
  public void close() {
    processes.forEach(ProcessCluster::kill);
  }
}
