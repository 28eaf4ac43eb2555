package io.lakeio.spark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Table;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Runs seeded statements on a table (id, v) and on a list of rows. The numbers that vary come from
 * views, so that Spark compiles the code of each statement once for all tables.
 */
class StatementModelTest extends WriteFixture {
  private static final int KEYS = 24;

  private record Item(int id, Integer v) {
    @Override
    public String toString() {
      return id + "|" + v;
    }
  }

  /** A kind of table, and how it folds an inserted value into a key's present one. */
  @SuppressWarnings("ImmutableEnumChecker")
  enum Kind {
    DEDUPLICATE(KEYED, (old, v) -> v),
    SEQUENCE(KEYED + ", 'sequence.field' = 'v'", (old, v) -> fold(old, v, Math::max)),
    FIRST_ROW(KEYED + ", 'merge-engine' = 'first-row'", (old, v) -> old),
    PARTIAL(KEYED + ", 'merge-engine' = 'partial-update'", (old, v) -> v == null ? old : v),
    SUM(SUMS, (old, v) -> fold(old, v, Integer::sum)),
    UNORDERED(KEYLESS, null),
    ORDERED("'bucket-key' = 'id'", null);

    final String properties;

    /** Null if there is no key. */
    final BinaryOperator<Integer> engine;

    Kind(String properties, BinaryOperator<Integer> engine) {
      this.properties = properties;
      this.engine = engine;
    }
  }

  private final List<Item> model = new ArrayList<>();
  private Kind kind;
  private Random random;

  private static Integer fold(Integer a, Integer b, BinaryOperator<Integer> both) {
    return a == null ? b : b == null ? a : both.apply(a, b);
  }

  @ParameterizedTest
  @EnumSource(Kind.class)
  void agreesWithAModel(Kind kind) {
    this.kind = kind;
    create("id INT, v INT", "truncate(12, id)", kind.properties);
    int rounds = Integer.parseInt(System.getenv().getOrDefault("LAKEIO_TEST_SEEDS", "1"));
    for (int seed = 1; seed <= rounds; seed++) {
      random = new Random(31L * seed + kind.name().hashCode());
      List<Runnable> steps =
          new ArrayList<>(List.of(this::update, this::delete, this::merge, this::compact));
      Collections.shuffle(steps, random);
      // Later rows show what a statement has left for the engine to merge with.
      steps.add(0, this::insert);
      steps.add(3, this::insert);
      steps.add(this::insert);
      for (Runnable step : steps) {
        step.run();
        assertThat(rows("SELECT * FROM t"))
            .as("seed %d", seed)
            .containsExactlyInAnyOrderElementsOf(model.stream().map(Item::toString).toList());
      }
    }
  }

  /** Makes the view {@code s} of rows with distinct ids. */
  private List<Item> source(int oneIn) {
    List<Item> items =
        IntStream.range(0, KEYS)
            .filter(id -> id == 0 || random.nextInt(oneIn) == 0)
            .mapToObj(id -> new Item(id, random.nextInt(5) == 0 ? null : random.nextInt(90)))
            .toList();
    String values =
        items.stream()
            .map(item -> "(%d, int(%s))".formatted(item.id, item.v))
            .collect(joining(", "));
    sql("CREATE OR REPLACE TEMP VIEW s (id, v) AS VALUES " + values);
    return items;
  }

  private static Item find(List<Item> items, int id) {
    return items.stream().filter(item -> item.id == id).findFirst().orElse(null);
  }

  private void add(Item item) {
    Item old = kind.engine == null ? null : find(model, item.id);
    model.remove(old);
    model.add(old == null ? item : new Item(item.id, kind.engine.apply(old.v, item.v)));
  }

  private void insert() {
    source(2).forEach(this::add);
    sql("INSERT INTO t SELECT * FROM s");
  }

  private void update() {
    model.replaceAll(
        item ->
            item.id % 3 == 0 && item.v != null
                ? new Item(item.id, item.v < 30 ? null : (Integer) (item.v - 30))
                : item);
    sql("UPDATE t SET v = if(v < 30, NULL, v - 30) WHERE id % 3 = 0 AND v >= 0");
  }

  private void delete() {
    List<Item> source = source(4);
    model.removeIf(item -> find(source, item.id) != null);
    sql("DELETE FROM t WHERE id IN (SELECT id FROM s)");
  }

  private void merge() {
    List<Item> source = source(2);
    List<Item> before = List.copyOf(model);
    model.clear();
    for (Item item : before) {
      Item match = find(source, item.id);
      if (match == null && item.id % 4 != 0) {
        model.add(item.id % 4 == 1 ? new Item(item.id, 0) : item);
      } else if (match != null && (match.v == null || match.v < 60)) {
        model.add(match);
      }
    }
    source.stream().filter(item -> find(before, item.id) == null).forEach(this::add);
    sql(
        """
        MERGE INTO t USING s ON t.id = s.id
        WHEN MATCHED AND s.v >= 60 THEN DELETE
        WHEN MATCHED THEN UPDATE SET *
        WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND t.id % 4 = 0 THEN DELETE
        WHEN NOT MATCHED BY SOURCE AND t.id % 4 = 1 THEN UPDATE SET v = 0
        """);
  }

  private void compact() {
    try (Table table = lake.table("t")) {
      table.compact(random.nextBoolean());
    }
  }
}
