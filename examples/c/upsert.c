/*
 * Creates a keyed table, upserts into it twice and prints the merged rows. It needs no Arrow
 * library. After ./build.sh native:
 *
 *   cc -I dist examples/c/upsert.c -L dist -llakeio -Wl,-rpath,"$PWD/dist" -o upsert
 *   ./upsert /tmp/new-lake
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lakeio.h"

static lakeio_call call;

static void check(int code) {
  if (code != LAKEIO_OK) {
    fprintf(stderr, "lakeio error %d: %s\n", code, call.message);
    exit(1);
  }
}

/* Nothing here is on the heap, so to release is only to mark as released. */
static void release_schema(struct ArrowSchema *schema) {
  schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
  array->release = NULL;
}

/* Two columns of 64-bit integers, which Arrow spells "l", in a struct, "+s". */
static struct ArrowSchema id_field = {.format = "l", .name = "id", .release = release_schema};
static struct ArrowSchema qty_field = {.format = "l", .name = "qty", .release = release_schema};
static struct ArrowSchema *fields[] = {&id_field, &qty_field};
static struct ArrowSchema schema = {
    .format = "+s", .name = "", .n_children = 2, .children = fields, .release = release_schema};

static void upsert(lakeio_handle table, const int64_t *ids, const int64_t *qtys, int64_t rows) {
  /* The first buffer of an array marks its NULLs, and there are none. */
  const void *id_buffers[] = {NULL, ids};
  const void *qty_buffers[] = {NULL, qtys};
  const void *batch_buffers[] = {NULL};
  struct ArrowArray id = {
      .length = rows, .n_buffers = 2, .buffers = id_buffers, .release = release_array};
  struct ArrowArray qty = {
      .length = rows, .n_buffers = 2, .buffers = qty_buffers, .release = release_array};
  struct ArrowArray *columns[] = {&id, &qty};
  struct ArrowArray batch = {.length = rows,
                             .n_buffers = 1,
                             .buffers = batch_buffers,
                             .n_children = 2,
                             .children = columns,
                             .release = release_array};

  lakeio_handle writer;
  char *snapshot;
  check(lakeio_writer_open(table, NULL, &writer, &call));
  check(lakeio_writer_write_batch(writer, &schema, &batch, &call));
  check(lakeio_writer_commit(writer, &snapshot, &call));
  lakeio_free(snapshot);
  check(lakeio_close(writer, &call));
}

static void print_rows(lakeio_handle table) {
  struct ArrowArrayStream stream;
  check(lakeio_scan(table, "{\"filter\": \"qty > 0\"}", &stream, &call));
  for (;;) {
    struct ArrowArray batch;
    if (stream.get_next(&stream, &batch) != 0) {
      fprintf(stderr, "%s\n", stream.get_last_error(&stream));
      exit(1);
    }
    if (batch.release == NULL) {
      break;
    }
    const int64_t *ids = batch.children[0]->buffers[1];
    const int64_t *qtys = batch.children[1]->buffers[1];
    for (int64_t row = 0; row < batch.length; row++) {
      printf("id %" PRId64 ": qty %" PRId64 "\n", ids[row], qtys[row]);
    }
    batch.release(&batch);
  }
  stream.release(&stream);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s NEW_FOLDER\n", argv[0]);
    return 2;
  }
  /* A real program would build this with a JSON library, which escapes the path. */
  char config[4200];
  snprintf(config, sizeof config, "{\"warehouse\": \"%s\"}", argv[1]);

  lakeio_handle lake, table;
  check(lakeio_connect(config, &lake, &call));
  check(lakeio_table_create(lake, "shop.stock", &schema, "{\"primary_key\": [\"id\"]}", &table,
                            &call));
  upsert(table, (int64_t[]){1, 2, 3}, (int64_t[]){10, 20, 30}, 3);
  upsert(table, (int64_t[]){2, 3, 4}, (int64_t[]){25, 0, 40}, 3);
  print_rows(table);
  check(lakeio_close(lake, &call));
  return 0;
}
