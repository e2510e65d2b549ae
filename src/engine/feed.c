#include "engine/feed.h"

#include "engine/difference.h"

#include <stddef.h>

lch_value lch_change_type_value(lch_change_type type) {
    static const char *const names[] = {"delete", "insert", "update_preimage", "update_postimage"};
    return LCH_BYTES(lch_span_of(names[type]));
}

lochan_status lch_feed_schema(lch_arena *arena, const lch_field *columns, lch_field **out,
                              lochan_error *err) {
    size_t width = columns->child_count;
    lch_field *schema;
    LCH_NEED(*out = schema = lch_arena_copy(arena, columns, sizeof *schema));
    LCH_NEW(arena, schema->children, width + 1);
    for (size_t i = 0; i < width; i++)
        schema->children[i] = columns->children[i];
    schema->children[schema->child_count++] = (lch_field){
        .name = LCH_CHANGE_TYPE, .type = LCH_TYPE(LCH_STRING), .id = LCH_CHANGE_TYPE_ID};
    return LOCHAN_OK;
}

bool lch_feed_is_needed(const lch_rewrite *rewrite) {
    if (!rewrite->txn->table->can.change_feed)
        return false;
    for (size_t i = 0; i < rewrite->plan->count; i++)
        if (rewrite->marks->slices[i].count && !lch_rewrite_drops(rewrite, i))
            return true;
    return rewrite->change.rows.updated > 0;
}

typedef struct {
    const lch_slice_marks **marks; /* per slice that is read */
    size_t width;
} marked_scan;

static lochan_status keep_marked(void *state, const lch_vector *batch, lch_vector **out,
                                 lochan_error *err) {
    const marked_scan *scan = state;
    return lch_marked_rows(scan->marks[lch_origin_slice(batch)], batch, scan->width, out, err);
}

/* Leaves `*out` as it is if no row is marked. */
static lochan_status open_marked(lch_rewrite *rewrite, const lch_marks *marks, lch_source **out,
                                 lochan_error *err) {
    const lch_plan *plan = rewrite->plan;
    lch_arena *arena = &rewrite->arena;
    marked_scan *scan;
    lch_slice **slices = NULL;
    size_t count = 0;
    LCH_NEW(arena, scan, 1);
    LCH_NEW(arena, scan->marks, plan->count);
    scan->width = plan->schema->child_count;
    for (size_t i = 0; marks && i < plan->count; i++) {
        scan->marks[count] = &marks->slices[i];
        if (marks->slices[i].count)
            LCH_PUSH(arena, slices, count, plan->slices[i]);
    }
    if (!count)
        return LOCHAN_OK;
    lch_scan_request request = {.slices = slices, .slice_count = count, .with_origin = true};
    LCH_TRY(lch_scan_open(rewrite->txn->ctx, arena, plan, &request, out, err));
    return lch_source_map(arena, *out, plan->schema, keep_marked, scan, out, err);
}

static lochan_status add_change_type(void *type, const lch_vector *batch, lch_vector **out,
                                     lochan_error *err) {
    size_t width = batch->child_count;
    lch_vector *labelled;
    LCH_NEED(labelled = lch_vector_new(batch->type, batch->length, width + 1));
    for (size_t i = 0; i < width; i++)
        labelled->children[i] = lch_vector_retain(batch->children[i]);
    labelled->children[width] = lch_vector_constant(LCH_TYPE(LCH_STRING), type, batch->length);
    return lch_vector_yield(LCH_GOT(labelled->children[width]), labelled, out);
}

static lochan_status open_changes(lch_rewrite *rewrite, const lch_changed_rows *rows,
                                  const lch_field *schema, lch_source **out, lochan_error *err) {
    lch_arena *arena = &rewrite->arena;
    lch_source *sources[] = {[LCH_INSERTED_ROW] = rows->inserted, [LCH_ROW_AFTER] = rows->after};
    LCH_TRY(open_marked(rewrite, rows->deleted, &sources[LCH_DELETED_ROW], err));
    LCH_TRY(open_marked(rewrite, rows->before, &sources[LCH_ROW_BEFORE], err));
    lch_value *types;
    size_t count = 0;
    LCH_NEW(arena, types, LCH_COUNT(sources));
    for (size_t i = 0; i < LCH_COUNT(sources); i++) {
        types[i] = lch_change_type_value((lch_change_type)i);
        if (sources[i])
            LCH_TRY(lch_source_map(arena, sources[i], schema, add_change_type, &types[i],
                                   &sources[count++], err));
    }
    return lch_source_chain(arena, sources, count, out, err);
}

/* The table as the writer of data files must see it to write change files. It owns nothing. */
static lochan_status feed_view(lch_arena *arena, const lch_table *table, lch_table **out,
                               lochan_error *err) {
    if (lch_field_child(table->schema, LCH_CHANGE_TYPE) != LCH_NO_CHILD)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s has a change feed, which needs the name " LCH_CHANGE_TYPE
                        "; rename that column",
                        table->label);
    lch_format *format;
    LCH_NEED(format = lch_arena_copy(arena, table->format, sizeof *format));
    format->place_file = format->place_feed_file;

    lch_field *schema, *stored;
    LCH_TRY(lch_feed_schema(arena, table->schema, &schema, err));
    LCH_TRY(lch_feed_schema(arena, table->stored_schema ? table->stored_schema : table->schema,
                            &stored, err));
    for (size_t i = 0; !table->stored_schema && i < stored->child_count; i++)
        stored->children[i].ordinal = (int32_t)i;
    stored->children[stored->child_count - 1].id = LCH_NO_ID;
    stored->children[stored->child_count - 1].ordinal = (int32_t)table->schema->child_count;

    lch_table *view;
    LCH_NEW(arena, view, 1);
    memcpy(view, table, offsetof(lch_table, arena));
    view->format = format;
    view->schema = schema;
    view->stored_schema = stored;
    view->sort_order = (lch_sort_order){0};
    *out = view;
    return LOCHAN_OK;
}

static lochan_status write_change_files(lch_transaction *txn, lch_table *view, lch_source *changes,
                                        lch_change *change, lochan_error *err) {
    lch_table *table = txn->table;
    lch_change written = {0};
    txn->table = view;
    lochan_status status = lch_write_files(txn, changes, &written, err);
    txn->table = table;
    change->feed = written.added;
    change->feed_count = written.added_count;
    return status;
}

lochan_status lch_feed_write(lch_rewrite *rewrite, const lch_changed_rows *rows,
                             lochan_error *err) {
    lch_table *view;
    lch_source *changes;
    LCH_TRY(feed_view(&rewrite->arena, rewrite->txn->table, &view, err));
    LCH_TRY(open_changes(rewrite, rows, view->schema, &changes, err));
    return write_change_files(rewrite->txn, view, changes, &rewrite->change, err);
}

static lochan_status write_net_changes(lch_transaction *txn, lch_arena *arena, lch_change *change,
                                       lochan_error *err) {
    const lch_table *table = txn->table;
    lch_value *types;
    lch_table *view;
    lch_source *sides[2], *changes;
    LCH_NEW(arena, types, 2);
    LCH_TRY(feed_view(arena, table, &view, err));
    LCH_TRY(
        lch_version_difference(txn->ctx, arena, table, table->current, table->schema, sides, err));
    for (size_t side = 0; side < 2; side++) {
        types[side] = lch_change_type_value(side ? LCH_INSERTED_ROW : LCH_DELETED_ROW);
        LCH_TRY(lch_source_map(arena, sides[side], view->schema, add_change_type, &types[side],
                               &sides[side], err));
    }
    LCH_TRY(lch_source_chain(arena, sides, 2, &changes, err));
    return write_change_files(txn, view, changes, change, err);
}

lochan_status lch_feed_settle(lch_transaction *txn, lochan_error *err) {
    if (!txn->table->owes_feed)
        return LOCHAN_OK;
    lch_arena arena = {0};
    lch_change change = {.operation = LCH_ALTER, .settles_feed = true};
    lochan_status status = write_net_changes(txn, &arena, &change, err);
    lch_arena_free(&arena);
    LCH_TRY(status);
    return lch_transaction_apply(txn, &change, err);
}
