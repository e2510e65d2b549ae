/* Loads a shop chain's orders: one week of them, repeated for each franchise.
 *
 *     kiosko WEEK.csv WAREHOUSE FIRST_FRANCHISE FRANCHISES
 *
 * It reads the week with SQL, and writes kiosko.orders from an Arrow stream of its own. */
#include <errno.h>
#include <lochan/lochan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ORDER_ID, FRANCHISE_ID, STORE_ID, PRODUCT_ID, QUANTITY, UNIT_PRICE, ORDER_TS, COLUMNS };
enum { MAX_FRANCHISES = 1000000, PREFIX = sizeof "F000000-" - 1, BATCH_ROWS = 65536 };

/* The week has the table's columns and types, so its schema serves for the whole stream. */
#define WEEK_QUERY                                                                                 \
    "SELECT order_id, 0 AS franchise_id, store_id, product_id, CAST(quantity AS INT) AS quantity," \
    " CAST(unit_price AS DOUBLE) AS unit_price, CAST(order_ts AS TIMESTAMP_NTZ) AS order_ts "      \
    "FROM '%s'"
static const size_t widths[COLUMNS] = {0, 4, 0, 0, 4, 8, 8}; /* 0 for text */

typedef struct {
    struct ArrowArrayStream query;
    struct ArrowArray week;
    int32_t next_franchise, end_franchise;
} chain;

/* A column owns its buffers, and a batch its columns. */
typedef struct {
    struct ArrowArray columns[COLUMNS], *pointers[COLUMNS];
    const void *no_nulls;
} batch_storage;

static void release_column(struct ArrowArray *column) {
    for (int64_t i = 0; i < column->n_buffers; i++)
        free((void *)column->buffers[i]);
    free((void *)column->buffers);
    column->release = NULL;
}

static void release_batch(struct ArrowArray *batch) {
    for (int i = 0; i < COLUMNS; i++)
        if (batch->children[i]->release)
            batch->children[i]->release(batch->children[i]);
    free(batch->private_data);
    batch->release = NULL;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        perror("kiosko");
        exit(1);
    }
    return memory;
}

static void repeat_values(const struct ArrowArray *week, size_t width, int32_t franchises,
                          const void **buffers) {
    size_t size = week->length * width;
    char *values = allocate(franchises, size);
    for (int32_t i = 0; i < franchises; i++)
        memcpy(values + i * size, (const char *)week->buffers[1] + week->offset * width, size);
    buffers[1] = values;
}

static void number_franchises(int64_t orders, int32_t first, int32_t franchises,
                              const void **buffers) {
    int32_t *values = allocate(orders * franchises, sizeof *values);
    for (int64_t row = 0; row < orders * franchises; row++)
        values[row] = first + (int32_t)(row / orders);
    buffers[1] = values;
}

/* Each text gets the first `prefix_size` bytes of its franchise's prefix. */
static void repeat_text(const struct ArrowArray *week, int32_t prefix_size, int32_t first,
                        int32_t franchises, const void **buffers) {
    const int32_t *from = (const int32_t *)week->buffers[1] + week->offset;
    int32_t *offsets = allocate(week->length * franchises + 1, sizeof *offsets);
    char *text = allocate(franchises, from[week->length] + week->length * prefix_size + 1);
    buffers[1] = offsets;
    buffers[2] = text;
    for (int32_t franchise = first; franchise < first + franchises; franchise++) {
        char prefix[16];
        snprintf(prefix, sizeof prefix, "F%06d-", franchise);
        for (int64_t order = 0; order < week->length; order++, offsets++) {
            int32_t size = from[order + 1] - from[order];
            memcpy(text + *offsets, prefix, prefix_size);
            memcpy(text + *offsets + prefix_size, (const char *)week->buffers[2] + from[order],
                   size);
            offsets[1] = *offsets + prefix_size + size;
        }
    }
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    chain *shops = stream->private_data;
    int64_t orders = shops->week.length;
    int32_t first = shops->next_franchise, franchises = (int32_t)(BATCH_ROWS / orders) + 1;
    if (franchises > shops->end_franchise - first)
        franchises = shops->end_franchise - first;
    shops->next_franchise += franchises;
    *out = (struct ArrowArray){0};
    if (franchises == 0)
        return 0;

    batch_storage *storage = allocate(1, sizeof *storage);
    for (int i = 0; i < COLUMNS; i++) {
        const struct ArrowArray *week = shops->week.children[i];
        const void **buffers = allocate(3, sizeof *buffers);
        if (i == FRANCHISE_ID)
            number_franchises(orders, first, franchises, buffers);
        else if (widths[i])
            repeat_values(week, widths[i], franchises, buffers);
        else
            repeat_text(week, i == ORDER_ID ? PREFIX : 0, first, franchises, buffers);
        storage->columns[i] = (struct ArrowArray){.length = orders * franchises,
                                                  .n_buffers = widths[i] ? 2 : 3,
                                                  .buffers = buffers,
                                                  .release = release_column};
        storage->pointers[i] = &storage->columns[i];
    }
    *out = (struct ArrowArray){.length = orders * franchises,
                               .n_buffers = 1,
                               .buffers = &storage->no_nulls,
                               .n_children = COLUMNS,
                               .children = storage->pointers,
                               .release = release_batch,
                               .private_data = storage};
    return 0;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    chain *shops = stream->private_data;
    int code = shops->query.get_schema(&shops->query, out);
    for (int i = 0; code == 0 && i < COLUMNS; i++)
        out->children[i]->flags &= ~(int64_t)ARROW_FLAG_NULLABLE;
    return code;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return strerror(ENOMEM);
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static bool fail(lochan_error *error, const char *message) {
    snprintf(error->message, sizeof error->message, "%s", message);
    return false;
}

static bool read_week(lochan_catalog *catalog, const char *path, chain *shops,
                      lochan_error *error) {
    char query[4096];
    if (strpbrk(path, "'\\") ||
        snprintf(query, sizeof query, WEEK_QUERY, path) >= (int)sizeof query)
        return fail(error, "the week's path must be short, with no quote or backslash");
    if (lochan_sql(catalog, query, &shops->query, error) != LOCHAN_OK)
        return false;
    if (shops->query.get_next(&shops->query, &shops->week) != 0)
        return fail(error, shops->query.get_last_error(&shops->query));
    if (!shops->week.release)
        return fail(error, "the week has no orders");
    for (int i = 0; i < COLUMNS; i++)
        if (shops->week.children[i]->null_count)
            return fail(error, "an order of the week lacks a value");
    return true;
}

static bool write_orders(lochan_catalog *catalog, chain *shops, lochan_error *error) {
    struct ArrowArrayStream rows = {get_schema, get_next, get_last_error, release_stream, shops};
    /* The first franchise opens the chain. Later ones take its partitioning as it is by then. */
    const char *opening[] = {"partition-by", "store_id", NULL};
    char *summary;
    if (lochan_load_stream(catalog, "kiosko.orders", &rows,
                           shops->next_franchise == 0 ? opening : NULL, NULL, &summary, error))
        return false;
    puts(summary ? summary : "Loaded");
    lochan_free(summary);
    return true;
}

static int32_t read_count(const char *text) {
    char *end;
    long value = strtol(text, &end, 10);
    return *text && !*end && value >= 0 && value <= MAX_FRANCHISES ? (int32_t)value : -1;
}

int main(int count, char **arguments) {
    int32_t first = count == 5 ? read_count(arguments[3]) : -1;
    int32_t franchises = count == 5 ? read_count(arguments[4]) : -1;
    if (first < 0 || franchises < 0 || first + franchises > MAX_FRANCHISES) {
        fputs("Usage: kiosko WEEK.csv WAREHOUSE FIRST_FRANCHISE FRANCHISES (up to a million)\n",
              stderr);
        return 2;
    }
    chain shops = {.next_franchise = first, .end_franchise = first + franchises};
    const char *properties[] = {"type", "sql", "uri", "", "warehouse", arguments[2], NULL};
    lochan_catalog *catalog = NULL;
    lochan_error error;
    bool done = lochan_catalog_open(NULL, properties, &catalog, &error) == LOCHAN_OK &&
                read_week(catalog, arguments[1], &shops, &error) &&
                write_orders(catalog, &shops, &error);
    if (!done)
        fprintf(stderr, "kiosko: %s\n", error.message);
    if (shops.week.release)
        shops.week.release(&shops.week);
    if (shops.query.release)
        shops.query.release(&shops.query);
    lochan_catalog_free(catalog);
    return done ? 0 : 1;
}
