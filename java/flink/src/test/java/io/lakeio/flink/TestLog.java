package io.lakeio.flink;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/**
 * Keeps the connector's log, and Flink's warnings, for tests to read. Setting LAKEIO_TEST_LOG also
 * prints them, with Flink's information.
 */
final class TestLog extends Handler {
  private static final List<String> LINES = new CopyOnWriteArrayList<>();

  /** A logger that nothing holds forgets its level. */
  private static final Logger CONNECTOR = Logger.getLogger("io.lakeio");

  static {
    Logger root = Logger.getLogger("");
    if (System.getenv("LAKEIO_TEST_LOG") == null) {
      root.setLevel(Level.WARNING);
      List.of(root.getHandlers()).forEach(root::removeHandler);
    }
    CONNECTOR.setLevel(Level.INFO);
    root.addHandler(new TestLog());
  }

  /** What was logged since the test began, as {@code WARNING text} and then any causes. */
  static List<String> lines() {
    return List.copyOf(LINES);
  }

  static void clear() {
    LINES.clear();
  }

  @Override
  public void publish(LogRecord line) {
    Throwable failure = line.getThrown();
    String causes = failure == null ? "" : "\n" + FlinkFixture.causes(failure);
    LINES.add(line.getLevel() + " " + line.getMessage() + causes);
  }

  @Override
  public void flush() {}

  @Override
  public void close() {}
}
