package io.lakeio.flink;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import org.apache.flink.util.IOUtils;

/** Stands between a lake and the test's PostgreSQL, and can swallow the reply to a COMMIT. */
final class CatalogProxy implements AutoCloseable {
  /** A new snapshot's operation as a parameter, which only the committer's transactions send. */
  private static final String WRITE = "\0\0\0\5write";

  private static final String COMMITTED = "COMMIT\0";

  final AtomicInteger lostReplies = new AtomicInteger();

  private final URI server;
  private final ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicReference<Duration> nextOutage = new AtomicReference<>();
  private volatile long downUntil = System.nanoTime();

  CatalogProxy(String catalog) throws IOException {
    server = URI.create(catalog);
    start(this::accept);
  }

  String catalog() {
    return server
        .toString()
        .replace(":" + server.getPort() + "/", ":" + listener.getLocalPort() + "/");
  }

  /** The sink's next commit lands unanswered. Then the server is out of reach for so long. */
  void loseNextReply(Duration outage) {
    nextOutage.set(outage);
  }

  private void accept() {
    while (!listener.isClosed()) {
      Socket client = null;
      try {
        client = listener.accept();
        if (System.nanoTime() - downUntil < 0) {
          client.close();
        } else {
          new Link(client, new Socket(server.getHost(), server.getPort())).open();
        }
      } catch (IOException closed) {
        IOUtils.closeQuietly(client);
      }
    }
  }

  private final class Link {
    private final Socket client;
    private final Socket database;
    private volatile boolean sinkCommits;

    Link(Socket client, Socket database) {
      this.client = client;
      this.database = database;
    }

    void open() {
      sockets.add(client);
      sockets.add(database);
      start(() -> copy(client, database, this::passRequest));
      start(() -> copy(database, client, this::passReply));
    }

    private boolean passRequest(String bytes) {
      if (bytes.contains(WRITE)) {
        sinkCommits = true;
      }
      return true;
    }

    private boolean passReply(String bytes) {
      if (!sinkCommits || !bytes.contains(COMMITTED)) {
        return true;
      }
      sinkCommits = false;
      Duration outage = nextOutage.getAndSet(null);
      if (outage == null) {
        return true;
      }
      if (!outage.isZero()) {
        downUntil = System.nanoTime() + outage.toNanos();
        sockets.forEach(IOUtils::closeQuietly);
      }
      lostReplies.incrementAndGet();
      return false;
    }

    private void copy(Socket from, Socket to, Predicate<String> passes) {
      byte[] buffer = new byte[1 << 16];
      try (from;
          to) {
        to.setTcpNoDelay(true);
        int size;
        while ((size = from.getInputStream().read(buffer)) >= 0
            && passes.test(new String(buffer, 0, size, ISO_8859_1))) {
          to.getOutputStream().write(buffer, 0, size);
        }
      } catch (IOException closed) {
        // Either side may hang up.
      }
      sockets.remove(from);
    }
  }

  private static void start(Runnable work) {
    Thread thread = new Thread(work, "catalog-proxy");
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    sockets.forEach(IOUtils::closeQuietly);
  }
}
