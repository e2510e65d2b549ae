/* Gives what each version changed: its change files if it has any, or else its difference from its
 * parent. */
#include "engine/difference.h"
#include "engine/feed.h"
#include "engine/maintain.h"
#include "engine/unversioned.h"

typedef struct {
    lch_source base;
    lch_context *ctx;
    const lch_table *table;
    const lch_field *columns;     /* the table's */
    const lch_version **versions; /* those still to give, newest first */
    size_t count;
} changes;

typedef struct {
    const lch_field *schema;
    lch_value values[3]; /* of the last columns, of which a change file has the first itself */
} stamp;

static lochan_status add_stamp(void *state, const lch_vector *batch, lch_vector **out,
                               lochan_error *err) {
    const stamp *label = state;
    size_t width = label->schema->child_count;
    lch_vector *stamped = lch_vector_new(LCH_TYPE(LCH_STRUCT), batch->length, width);
    lochan_status status = LCH_GOT(stamped);
    for (size_t i = 0; status == LOCHAN_OK && i < width; i++) {
        stamped->children[i] =
            i < batch->child_count
                ? lch_vector_retain(batch->children[i])
                : lch_vector_constant(label->schema->children[i].type,
                                      &label->values[i + LCH_COUNT(label->values) - width],
                                      batch->length);
        status = LCH_GOT(stamped->children[i]);
    }
    return lch_vector_yield(status, stamped, out);
}

static lochan_status stamp_rows(const changes *source, lch_arena *arena, const lch_version *version,
                                lch_value type, lch_source **rows, lochan_error *err) {
    stamp *label;
    LCH_NEW(arena, label, 1);
    *label = (stamp){source->base.schema, {type, LCH_INTEGER(version->id)}};
    int64_t micros;
    if (!__builtin_mul_overflow(version->timestamp_ms, 1000, &micros))
        label->values[2] = LCH_INTEGER(micros);
    return lch_source_map(arena, *rows, label->schema, add_stamp, label, rows, err);
}

static lochan_status stamp_sides(const changes *source, lch_arena *arena,
                                 const lch_version *version, lch_source *sides[2],
                                 lochan_error *err) {
    static const lch_change_type types[2][2] = {{LCH_DELETED_ROW, LCH_INSERTED_ROW},
                                                {LCH_ROW_BEFORE, LCH_ROW_AFTER}};
    lch_options notes = {0};
    LCH_TRY(source->table->format->summary(arena, source->table, version, &notes, err));
    bool is_update = lch_notes_an_update(&notes);
    for (size_t side = 0; side < 2; side++)
        LCH_TRY(stamp_rows(source, arena, version, lch_change_type_value(types[is_update][side]),
                           &sides[side], err));
    return LOCHAN_OK;
}

/* Gives NULL if the version has no change files. */
static lochan_status open_stored(const changes *source, lch_arena *arena,
                                 const lch_version *version, lch_source **out, lochan_error *err) {
    const lch_table *table = source->table;
    *out = NULL;
    if (!table->format->plan_feed)
        return LOCHAN_OK;
    lch_field *schema;
    lch_plan *plan;
    LCH_TRY(lch_feed_schema(arena, source->columns, &schema, err));
    /* With no version, the plan starts empty. */
    LCH_TRY(lch_table_plan(source->ctx, arena, table, &(lch_plan_request){.schema = schema}, &plan,
                           err));
    plan->version = version;
    lochan_status status = table->format->plan_feed(source->ctx, arena, plan, err);
    if (status == LOCHAN_NO_SUCH_FILE)
        return lch_error_at(err, status, "the changes of version %lld are gone, as after a VACUUM",
                            (long long)version->id);
    LCH_TRY(status);
    if (!plan->count)
        return LOCHAN_OK;
    LCH_TRY(lch_need_same_types(table, source->columns, version, err));
    LCH_TRY(lch_scan_open(source->ctx, arena, plan, &(lch_scan_request){0}, out, err));
    return stamp_rows(source, arena, version, (lch_value){0}, out, err);
}

static lochan_status open_difference(const changes *source, lch_arena *arena,
                                     const lch_version *version, lch_source **out,
                                     lochan_error *err) {
    lch_source *sides[2];
    LCH_TRY(lch_version_difference(source->ctx, arena, source->table, version, source->columns,
                                   sides, err));
    LCH_TRY(stamp_sides(source, arena, version, sides, err));
    return lch_source_chain(arena, sides, 2, out, err);
}

/* The changes of one version, worked out when they are first read. */
typedef struct {
    lch_stream base;
    const changes *source;
    const lch_version *version;
    lch_arena arena;
    lch_stream *rows;
} version_part;

static lochan_status next_change(lch_stream *base, lch_vector **out, lochan_error *err) {
    version_part *part = (version_part *)base;
    if (!part->rows) {
        lch_source *rows;
        LCH_TRY(open_stored(part->source, &part->arena, part->version, &rows, err));
        if (!rows)
            LCH_TRY(open_difference(part->source, &part->arena, part->version, &rows, err));
        LCH_TRY(lch_source_read(part->source->ctx, &part->arena, rows, &part->rows, err));
    }
    LCH_TRY(part->rows->next(part->rows, out, err));
    if (!*out)
        lch_arena_free(&part->arena);
    return LOCHAN_OK;
}

static void close_part(lch_stream *base) {
    lch_arena_free(&((version_part *)base)->arena);
    lch_free(base);
}

static lochan_status next_version(lch_source *base, lch_stream **out, lochan_error *err) {
    changes *source = (changes *)base;
    *out = NULL;
    if (!source->count)
        return LOCHAN_OK;
    version_part *part;
    LCH_NEED(part = lch_alloc(sizeof *part));
    *part = (version_part){{next_change, close_part}, source, source->versions[--source->count]};
    *out = &part->base;
    return LOCHAN_OK;
}

/* Walks back from `last` to the version, or the time, that the changes start at. */
static lochan_status choose_versions(changes *source, lch_arena *arena, const lch_as_of *from,
                                     const lch_version *last, lochan_error *err) {
    const lch_table *table = source->table;
    bool by_time = from->kind == LCH_AT_TIME;
    lch_plan_request first = {0};
    if (!by_time)
        LCH_TRY(lch_travel(table, from, &first, err));
    const lch_version *version = last;
    for (size_t steps = 0; version && steps < table->version_count; steps++) {
        if (by_time && version->timestamp_ms < from->number)
            return LOCHAN_OK;
        const lch_version *parent =
            version->has_parent ? lch_table_version(table, version->parent_id) : NULL;
        if (version->has_parent && !parent)
            return lch_fail(err, LOCHAN_INVALID,
                            "the changes of version %lld are not known, since the one before it "
                            "has expired; start at a later version",
                            (long long)version->id);
        if (!version->keeps_rows)
            LCH_PUSH(arena, source->versions, source->count, version);
        if (version == first.version)
            return LOCHAN_OK;
        version = parent;
    }
    if (first.version)
        return lch_fail(err, LOCHAN_INVALID,
                        "version %lld does not lead up to the last one asked for: it is later, on "
                        "another branch, or was undone",
                        (long long)first.version->id);
    return LOCHAN_OK;
}

static lochan_status describe_changes(changes *source, lch_arena *arena, lochan_error *err) {
    static const lch_field added[] = {
        {.name = LCH_CHANGE_TYPE, .type = {LCH_STRING}},
        {.name = "_commit_version", .type = {LCH_INT64}},
        {.name = "_commit_timestamp", .type = {LCH_TIMESTAMP, .zoned = true}},
    };
    size_t width = source->columns->child_count;
    lch_field *schema;
    LCH_NEED(schema = lch_arena_copy(arena, source->columns, sizeof *schema));
    schema->child_count += LCH_COUNT(added);
    LCH_NEW(arena, schema->children, schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++)
        schema->children[i] = i < width ? source->columns->children[i] : added[i - width];
    source->base = (lch_source){schema, next_version};
    return LOCHAN_OK;
}

lochan_status lch_table_changes(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const lch_as_of *from, const lch_as_of *to, lch_source **out,
                                lochan_error *err) {
    LCH_TRY(lch_need_history(table, "table_changes", err));
    LCH_TRY(lch_table_defer(arena, lch_table_retain(table), err));
    LCH_TRY(lch_with_history(ctx, &table, err));
    lch_plan_request last = {0};
    LCH_TRY(lch_travel(table, to, &last, err));
    changes *source;
    LCH_NEW(arena, source, 1);
    *source = (changes){.ctx = ctx, .table = table, .columns = last.schema};
    LCH_TRY(describe_changes(source, arena, err));
    *out = &source->base;
    return choose_versions(source, arena, from, last.version, err);
}
