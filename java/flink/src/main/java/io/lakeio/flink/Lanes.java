package io.lakeio.flink;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

/**
 * The splits of a stream that wait for a reader.
 *
 * <p>A lane has one reader for as long as this object lives. Were it to move, its new reader's rows
 * could overtake those that the old one has sent. A reader holds no two splits of one lane, so a
 * restore, which gives each stored split to any reader, never divides a lane.
 */
final class Lanes {
  private static final Comparator<LakeSplit> PLAN_ORDER = Comparator.comparingLong(s -> s.number);
  private static final int NOBODY = -1;

  private final boolean ordered;
  private final List<TreeSet<LakeSplit>> queues = new ArrayList<>();

  /** The reader of each lane; null until they are shared out. */
  private int[] readers;

  private int size;
  private long rows;

  /** With 0 lanes, any reader takes any split. */
  Lanes(int lanes) {
    ordered = lanes > 0;
    while (queues.size() < Math.max(1, lanes)) {
      queues.add(new TreeSet<>(PLAN_ORDER));
    }
  }

  boolean areSharedOut() {
    return readers != null;
  }

  /** Leaves each lane with the reader that holds a split of it, and evens out the others. */
  void shareOut(int parallelism, Map<Integer, int[]> heldLanes) {
    readers = new int[queues.size()];
    Arrays.fill(readers, NOBODY);
    int[] load = new int[parallelism];
    heldLanes.forEach(
        (reader, lanes) -> {
          load[reader] = lanes.length;
          Arrays.stream(lanes).forEach(lane -> readers[lane] = reader);
        });
    for (int lane = 0; lane < readers.length; lane++) {
      if (readers[lane] == NOBODY) {
        int least = 0;
        for (int reader = 1; reader < parallelism; reader++) {
          least = load[reader] < load[least] ? reader : least;
        }
        readers[lane] = least;
        load[least]++;
      }
    }
  }

  boolean mayRead(int reader, int lane) {
    return !ordered || readers[lane] == reader;
  }

  /** Splits that come back from a failed reader return to their places. */
  void add(Collection<LakeSplit> splits) {
    for (LakeSplit split : splits) {
      queues.get(split.lane).add(split);
      size++;
      rows += split.rows;
    }
  }

  /** Takes the oldest split that is for this reader, or returns null. */
  LakeSplit take(int reader) {
    LakeSplit oldest = null;
    for (int lane = 0; lane < queues.size(); lane++) {
      if (mayRead(reader, lane) && !queues.get(lane).isEmpty()) {
        LakeSplit first = queues.get(lane).first();
        oldest = oldest == null || first.number < oldest.number ? first : oldest;
      }
    }
    if (oldest != null) {
      queues.get(oldest.lane).remove(oldest);
      size--;
      rows -= oldest.rows;
    }
    return oldest;
  }

  /** The oldest snapshot that a split waits for, or {@link Long#MAX_VALUE}. */
  long oldestSnapshot() {
    long oldest = Long.MAX_VALUE;
    for (TreeSet<LakeSplit> queue : queues) {
      oldest = queue.isEmpty() ? oldest : Math.min(oldest, queue.first().snapshot);
    }
    return oldest;
  }

  int size() {
    return size;
  }

  long rows() {
    return rows;
  }

  List<LakeSplit> splits() {
    List<LakeSplit> all = new ArrayList<>(size);
    queues.forEach(all::addAll);
    return all;
  }
}
