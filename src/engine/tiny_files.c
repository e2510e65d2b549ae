#include "engine/tiny_files.h"

#include "base/map.h"
#include "engine/scheme.h"

#define FEWEST_BUCKETS 4
#define MOST_BUCKETS 64

/* A spec on its way to being coarser, and about how many values each field would have. */
typedef struct {
    lch_blueprint blueprint;
    lch_spec spec;
    double values[LCH_MAX_PARTITION_FIELDS];
    double files;
} coarsening;

static lochan_status count_values(lch_arena *arena, const lch_change *change,
                                  const lch_partition_field *field, double *out,
                                  lochan_error *err) {
    lch_map seen = {0};
    lch_value_class class = lch_class_of(field->type);
    for (size_t i = 0; i < change->added_count; i++) {
        const lch_slice *slice = change->added[i];
        if ((size_t)field->id >= slice->spec->count || !slice->partition[field->id].present)
            continue;
        const lch_value *value = &slice->partition[field->id];
        lch_span number = {(const char *)value,
                           class == LCH_AS_WIDE ? sizeof value->wide : sizeof value->integer};
        LCH_NEED(lch_map_put(&seen, arena, class == LCH_AS_BYTES ? value->bytes : number, value));
    }
    /* A writer leaves derived values out, but the stored field beside them is as fine. */
    *out = (double)(seen.count ? seen.count : change->added_count);
    return LOCHAN_OK;
}

/* Makes the field one step coarser, and gives by what factor; 0 if only dropping it is left. */
static double next_period(lch_partition_field *field, lch_kind source, double values) {
    static const double periods_in_next[] = {[LCH_MONTH] = 12, [LCH_DAY] = 30, [LCH_HOUR] = 24};
    lch_transform_kind *kind = &field->transform.kind;
    if (*kind == LCH_IDENTITY && source == LCH_TIMESTAMP) {
        *kind = LCH_DAY;
        return LCH_MAX(values / 365, 1);
    }
    if (*kind == LCH_IDENTITY && source == LCH_DATE)
        *kind = LCH_DAY;
    if (*kind < LCH_MONTH || *kind > LCH_HOUR)
        return 0;
    return periods_in_next[(*kind)--];
}

/* The same by hashing into few enough buckets. */
static double fewer_buckets(lch_partition_field *field, double values, double excess) {
    int32_t buckets = MOST_BUCKETS;
    while (buckets > values / excess)
        buckets /= 2;
    if (buckets < FEWEST_BUCKETS)
        return 0;
    field->transform = (lch_transform){LCH_BUCKET, buckets};
    return values / buckets;
}

static lochan_status coarsen_finest(lch_context *ctx, const lch_table *table, coarsening *now,
                                    double wanted_files, lochan_error *err) {
    size_t finest = 0;
    for (size_t i = 1; i < now->spec.count; i++)
        if (now->values[i] > now->values[finest])
            finest = i;
    lch_partition_field *field = &now->spec.fields[finest];
    const lch_field *source = lch_field_by_id(table->schema, field->source_id);
    double *values = &now->values[finest];
    double factor = source ? next_period(field, source->type.kind, *values) : 0;
    if (!factor && source && field->transform.kind != LCH_YEAR)
        factor = fewer_buckets(field, *values, now->files / wanted_files);
    bool kept = factor > 0 && factor < *values;
    if (kept)
        LCH_TRY(lch_scheme_allowed(ctx, &now->blueprint, &now->spec, &kept, err));
    now->files /= kept ? factor : *values;
    if (kept) {
        *values /= factor;
        return LOCHAN_OK;
    }
    size_t after = --now->spec.count - finest;
    memmove(field, field + 1, after * sizeof *field);
    memmove(values, values + 1, after * sizeof *values);
    return LOCHAN_OK;
}

static lochan_status suggest(lch_context *ctx, lch_arena *arena, const lch_table *table,
                             const lch_change *change, int64_t bytes, lch_buffer *out,
                             lochan_error *err) {
    coarsening now = {.files = (double)change->added_count};
    LCH_TRY(lch_blueprint_of(ctx, arena, table, &now.blueprint, err));
    LCH_TRY(lch_scheme_of(arena, table, &now.spec, err));
    for (size_t i = 0; i < now.spec.count; i++)
        LCH_TRY(count_values(arena, change, &now.spec.fields[i], &now.values[i], err));
    double wanted_files = LCH_MIN((double)bytes / LCH_LEAST_MEAN_BYTES, now.files / 2);
    lch_buffer_string(out, "Partitioning by (");
    lch_spec_format(out, table->schema, &now.spec);
    lch_buffer_string(out, ") is too fine for writes of this size: ");
    while (now.spec.count && now.files > wanted_files)
        LCH_TRY(coarsen_finest(ctx, table, &now, wanted_files, err));
    lch_buffer_string(out, now.spec.count ? "PARTITIONED BY (" : "no partitioning");
    lch_spec_format(out, table->schema, &now.spec);
    lch_buffer_printf(out, "%s would suit them. lochan advise compares schemes for your queries",
                      now.spec.count ? ")" : "");
    return LOCHAN_OK;
}

/* Changing rows in files that were tiny before says nothing new. */
static size_t files_copied(const lch_change *change) {
    bool edits = change->operation == LCH_DELETE || change->operation == LCH_UPDATE ||
                 change->operation == LCH_MERGE;
    return edits ? change->removed_count : 0;
}

bool lch_notice_tiny_files(lch_context *ctx, const lch_table *table, const lch_change *change) {
    if (!ctx->notice || change->added_count < LCH_MANY_FILES || !table->spec->count)
        return false;
    size_t tiny = 0;
    int64_t bytes = 0, tiny_bytes = 0;
    for (size_t i = 0; i < change->added_count; i++) {
        int64_t size = change->added[i]->bytes;
        bytes += size;
        tiny += size < LCH_TINY_FILE_BYTES;
        tiny_bytes += size < LCH_TINY_FILE_BYTES ? size : 0;
    }
    if (tiny < LCH_MANY_FILES + files_copied(change) || tiny <= change->added_count / 2)
        return false;
    lch_arena arena = {0};
    lch_buffer text = {0}, advice = {0};
    lochan_error ignored;
    lch_buffer_printf(&text, "%zu of the %zu files written to %s are tiny, ", tiny,
                      change->added_count, table->label);
    lch_format_size(&text, tiny_bytes / (int64_t)tiny);
    lch_buffer_string(&text, " on average");
    if (suggest(ctx, &arena, table, change, bytes, &advice, &ignored) == LOCHAN_OK &&
        !advice.failed)
        lch_buffer_printf(&text, ". %.*s", (int)advice.size, advice.data);
    if (!text.failed)
        lch_notice(ctx, "%.*s", (int)text.size, text.data);
    lch_buffer_free(&advice);
    lch_buffer_free(&text);
    lch_arena_free(&arena);
    return true;
}
