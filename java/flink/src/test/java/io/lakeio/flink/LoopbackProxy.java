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
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.flink.util.IOUtils;

/** Stands between a lake and one of the test servers, and shows a test the bytes that pass. */
final class LoopbackProxy implements AutoCloseable {
  /** Watches one connection. It may wait, or return false to hang up with the bytes unsent. */
  interface Tap {
    boolean request(String bytes);

    default boolean reply(String bytes) {
      return true;
    }
  }

  private final URI server;
  private final Supplier<Tap> taps;
  private final ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private volatile long downUntil = System.nanoTime();

  LoopbackProxy(String serverUrl, Supplier<Tap> taps) throws IOException {
    this.server = URI.create(serverUrl);
    this.taps = taps;
    start(this::accept);
  }

  /** The server's URL, with this proxy's port. */
  String url() {
    String address = server.getHost() + ":";
    return server.toString().replace(address + server.getPort(), address + listener.getLocalPort());
  }

  /** Hangs up on everyone, now and for so long. */
  void cut(Duration outage) {
    downUntil = System.nanoTime() + outage.toNanos();
    sockets.forEach(IOUtils::closeQuietly);
  }

  private void accept() {
    while (!listener.isClosed()) {
      Socket client = null;
      try {
        client = listener.accept();
        if (System.nanoTime() - downUntil < 0) {
          client.close();
        } else {
          link(client, new Socket(server.getHost(), server.getPort()));
        }
      } catch (IOException closed) {
        IOUtils.closeQuietly(client);
      }
    }
  }

  private void link(Socket client, Socket upstream) {
    Tap tap = taps.get();
    sockets.add(client);
    start(() -> copy(client, upstream, tap::request));
    start(() -> copy(upstream, client, tap::reply));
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

  private static void start(Runnable work) {
    Thread thread = new Thread(work, "loopback-proxy");
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    cut(Duration.ZERO);
  }
}
