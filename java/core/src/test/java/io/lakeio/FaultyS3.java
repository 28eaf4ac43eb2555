package io.lakeio;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An S3 endpoint on loopback that forgets what it is given, breaks the connection of every large
 * upload, and can leave a request unanswered.
 */
final class FaultyS3 implements AutoCloseable {
  private static final Pattern LENGTH = Pattern.compile("(?i)content-length: (\\d+)");
  private static final int LARGE_UPLOAD = 100_000;

  final List<String> requests = new CopyOnWriteArrayList<>();
  final Semaphore brokenUploads = new Semaphore(0);

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final CountDownLatch stalledRequest = new CountDownLatch(1);
  private volatile boolean stalling;

  FaultyS3() throws IOException {
    Thread thread = new Thread(this::serve);
    thread.setDaemon(true);
    thread.start();
  }

  Map<String, String> settings(Path folder) {
    return Map.of(
        "warehouse", "s3://bucket/lake",
        "catalog", "sqlite://" + folder.resolve("remote.db"),
        "s3.endpoint", "http://127.0.0.1:" + listener.getLocalPort(),
        "s3.region", "us-east-1",
        "s3.path-style-access", "true",
        "s3.access-key-id", "test",
        "s3.secret-access-key", "test");
  }

  /** Leaves reads and writes of data files unanswered from now on. */
  void stall() {
    stalling = true;
  }

  void awaitStalledRequest() throws InterruptedException {
    assertThat(stalledRequest.await(30, TimeUnit.SECONDS)).as("a request arrives").isTrue();
  }

  private void serve() {
    while (!listener.isClosed()) {
      try {
        Socket socket = listener.accept();
        sockets.add(socket);
        answer(socket);
      } catch (IOException e) {
        // The client gave up, or the test is over.
      }
    }
  }

  private void answer(Socket socket) throws IOException {
    InputStream in = socket.getInputStream();
    String request = readHead(in);
    requests.add(request);
    if (stalling && request.contains(".parquet") && !request.startsWith("DELETE")) {
      stalledRequest.countDown();
      return;
    }
    try (socket) {
      Matcher header = LENGTH.matcher(request);
      int length = header.find() ? Integer.parseInt(header.group(1)) : 0;
      if (length >= LARGE_UPLOAD) {
        if (request.contains("100-continue")) {
          socket.getOutputStream().write("HTTP/1.1 100 Continue\r\n\r\n".getBytes(ISO_8859_1));
        }
        in.readNBytes(LARGE_UPLOAD);
        // After a FIN and then a reset, the client's next write raises SIGPIPE.
        socket.shutdownOutput();
        brokenUploads.release();
        return;
      }
      in.readNBytes(length);
      boolean lookUp = request.startsWith("GET") || request.startsWith("HEAD");
      String body = request.startsWith("GET") ? "<Error><Code>NoSuchKey</Code></Error>" : "";
      String reply =
          String.format(
              "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s",
              lookUp ? "404 Not Found" : "200 OK", body.length(), body);
      socket.getOutputStream().write(reply.getBytes(ISO_8859_1));
    }
  }

  private static String readHead(InputStream in) throws IOException {
    StringBuilder head = new StringBuilder();
    while (head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
      int next = in.read();
      if (next < 0) {
        throw new IOException("the request is cut short");
      }
      head.append((char) next);
    }
    return head.toString();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
