#include "engine/inspect.h"

#include "base/map.h"
#include "column/built.h"
#include "table/partition_key.h"

#include <stdlib.h>

lochan_status lch_text_rows_add(lch_arena *arena, lch_text_rows *rows, const char *const *cells,
                                size_t width, lochan_error *err) {
    for (size_t i = 0; i < width; i++)
        LCH_PUSH(arena, rows->cells, rows->count, cells[i]);
    return LOCHAN_OK;
}

lochan_status lch_text_rows_source(lch_arena *arena, const lch_text_rows *rows,
                                   const char *const *names, size_t width, lch_source **out,
                                   lochan_error *err) {
    lch_field *schema;
    LCH_NEW(arena, schema, 1);
    *schema = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT), .child_count = width};
    LCH_NEW(arena, schema->children, width);
    for (size_t i = 0; i < width; i++)
        schema->children[i] = (lch_field){.name = names[i], .type = LCH_TYPE(LCH_STRING)};

    lch_builder builder;
    lochan_status status;
    LCH_CHECK(lch_builder_init(&builder, schema, err));
    for (size_t start = 0; start < rows->count; start += width) {
        for (size_t i = 0; i < width; i++)
            lch_builder_string(&builder.children[i], rows->cells[start + i]);
        lch_builder_end_row(&builder);
    }
    status = lch_built_source(arena, &builder, schema, out, err);
done:
    lch_builder_free(&builder);
    return status;
}

lochan_status lch_inspect(lch_context *ctx, lch_arena *arena, const lch_table *table,
                          const lch_version *version, const char *name, lch_source **out,
                          lochan_error *err) {
    *out = NULL;
    if (table->format->inspect)
        LCH_TRY(table->format->inspect(ctx, arena, table, version, name, out, err));
    else
        LCH_TRY(lch_inspect_model(ctx, arena, table, version, name, out, err));
    if (!*out)
        return lch_fail(
            err, LOCHAN_NO_SUCH_TABLE,
            "%s has no metadata table %s: every table has files, partitions, history and snapshots",
            table->label, name);
    return LOCHAN_OK;
}

/* Orders rows of strings by their first. */
static int compare_first_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static lochan_status sorted_source(lch_arena *arena, lch_text_rows *rows, const char *const *names,
                                   size_t width, lch_source **out, lochan_error *err) {
    if (rows->count)
        qsort((void *)rows->cells, rows->count / width, width * sizeof *rows->cells,
              compare_first_text);
    return lch_text_rows_source(arena, rows, names, width, out, err);
}

/* A keyed table's folder may leave its values in doubt, and then stands for them. */
static void describe_partition(lch_buffer *out, const lch_table *table, const lch_slice *slice) {
    if (!table->keying || slice->spec->count) {
        lch_partition_describe(out, slice);
        return;
    }
    const char *folder = slice->path + strlen(table->location) + 1, *end = strrchr(folder, '/');
    lch_buffer_add(out, folder, end ? (size_t)(end - folder) : 0);
}

lochan_status lch_show_partitions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_source **out, lochan_error *err) {
    static const char *const names[] = {"partition"};
    lch_plan *plan;
    lch_plan_request request = {.version = table->current, .schema = table->schema};
    LCH_TRY(lch_table_plan(ctx, arena, table, &request, &plan, err));
    lch_text_rows rows = {0};
    lch_map seen = {0};
    for (size_t i = 0; i < plan->count; i++) {
        lch_buffer buffer = {0};
        describe_partition(&buffer, table, plan->slices[i]);
        const char *text = lch_buffer_finish(&buffer, arena);
        LCH_NEED(text);
        if (!*text || lch_map_get(&seen, lch_span_of(text)))
            continue;
        LCH_NEED(lch_map_put(&seen, arena, lch_span_of(text), text));
        LCH_TRY(lch_text_rows_add(arena, &rows, &text, 1, err));
    }
    return sorted_source(arena, &rows, names, 1, out, err);
}

lochan_status lch_show_properties(lch_arena *arena, const lch_options *properties, const char *key,
                                  lch_source **out, lochan_error *err) {
    static const char *const names[] = {"key", "value"};
    lch_text_rows rows = {0};
    for (size_t i = 0; i < properties->count; i++) {
        const lch_option *item = &properties->items[i];
        if (!key || strcmp(key, item->key) == 0)
            LCH_TRY(
                lch_text_rows_add(arena, &rows, (const char *[]){item->key, item->value}, 2, err));
    }
    if (key && !rows.count)
        return lch_fail(err, LOCHAN_INVALID, "the table has no property '%s'", key);
    return sorted_source(arena, &rows, names, 2, out, err);
}
