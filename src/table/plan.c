#include "table/plan.h"

#include "base/hash.h"
#include "table/format.h"

lochan_status lch_column_pruner(lch_arena *arena, const lch_filter *filter, const lch_pruner **out,
                                lochan_error *err) {
    lch_term *terms;
    LCH_NEW(arena, terms, filter->column_count);
    for (size_t i = 0; i < filter->column_count; i++)
        terms[i].field_id = filter->columns[i]->id;
    return lch_pruner_new(arena, filter, terms, filter->column_count, out, err);
}

/* The partition's terms come first, so one judgement can use them and the columns' bounds. */
static lochan_status add_pruners(lch_arena *arena, lch_plan *plan, size_t index,
                                 lochan_error *err) {
    const lch_spec *spec = &plan->table->specs[index];
    const lch_filter *filter = plan->filter;
    if (spec->count > LCH_MAX_PARTITION_FIELDS)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s has a spec of over %d partition fields",
                        plan->table->label, LCH_MAX_PARTITION_FIELDS);
    lch_term *terms;
    size_t count = spec->count + LCH_MIN(filter->column_count, LCH_MAX_PARTITION_FIELDS);
    LCH_NEW(arena, terms, count);
    for (size_t i = 0; i < spec->count; i++) {
        const lch_partition_field *field = &spec->fields[i];
        const lch_field *source = lch_field_by_id(plan->schema, field->source_id);
        terms[i] = (lch_term){field->source_id, field->transform};
        /* The column had another kind of type at this version, so the values do not compare. */
        if (source && !lch_values_interchange(lch_transform_result(field->transform, source->type),
                                              field->type))
            terms[i].transform.kind = LCH_UNKNOWN_TRANSFORM;
    }
    for (size_t i = spec->count; i < count; i++)
        terms[i].field_id = filter->columns[i - spec->count]->id;
    LCH_TRY(
        lch_pruner_new(arena, filter, terms, spec->count, &plan->partition_pruners[index], err));
    return lch_pruner_new(arena, filter, terms, count, &plan->file_pruners[index], err);
}

lochan_status lch_table_plan(lch_context *ctx, lch_arena *arena, const lch_table *table,
                             const lch_plan_request *request, lch_plan **out, lochan_error *err) {
    lch_plan *plan;
    LCH_TRY(lch_table_defer(arena, lch_table_retain(table), err));
    LCH_NEW(arena, plan, 1);
    *plan = (lch_plan){table, request->version, request->schema ? request->schema : table->schema,
                       .tally_all = request->tally_all};
    LCH_TRY(lch_filter_new(arena, plan->schema, request->condition, &plan->filter, err));
    LCH_NEW(arena, plan->tallies, table->spec_count);
    LCH_NEW(arena, plan->partition_pruners, table->spec_count);
    LCH_NEW(arena, plan->file_pruners, table->spec_count);
    for (size_t i = 0; i < table->spec_count; i++)
        LCH_TRY(add_pruners(arena, plan, i, err));
    *out = plan;
    return plan->version ? table->format->plan(ctx, arena, plan, err) : LOCHAN_OK;
}

size_t lch_plan_spec_index(const lch_plan *plan, const lch_spec *spec) {
    return (size_t)(lch_table_spec(plan->table, spec->id) - plan->table->specs);
}

bool lch_plan_may_match(const lch_plan *plan, const lch_spec *spec, const lch_bounds *partitions) {
    lch_residual residual = lch_filter_whole(plan->filter);
    const lch_pruner *pruner = plan->partition_pruners[lch_plan_spec_index(plan, spec)];
    return plan->tally_all || !residual ||
           lch_pruner_judge(pruner, partitions, &residual) != LCH_NONE;
}

/* A format leaves a derived value NULL where it cannot tell it for certain. */
static lch_bounds partition_bounds(const lch_partition_field *field, const lch_value *value) {
    return field->derived && !value->present ? (lch_bounds){0}
                                             : lch_bounds_of_value(field->type, value);
}

bool lch_plan_admits(const lch_plan *plan, lch_slice *slice, const lch_bounds *columns) {
    const lch_spec *spec = slice->spec;
    size_t index = lch_plan_spec_index(plan, spec);
    lch_bounds bounds[2 * LCH_MAX_PARTITION_FIELDS];
    slice->residual = lch_filter_whole(plan->filter);
    for (size_t i = 0; slice->residual && i < spec->count; i++)
        bounds[i] = partition_bounds(&spec->fields[i], &slice->partition[i]);
    bool in_partition = !slice->residual || lch_pruner_judge(plan->partition_pruners[index], bounds,
                                                             &slice->residual) != LCH_NONE;
    bool needed = in_partition;
    if (needed && slice->residual && columns) {
        size_t count = LCH_MIN(plan->filter->column_count, LCH_MAX_PARTITION_FIELDS);
        memcpy(bounds + spec->count, columns, count * sizeof *columns);
        needed = lch_pruner_judge(plan->file_pruners[index], bounds, &slice->residual) != LCH_NONE;
    }
    if (plan->tally_all) {
        lch_spec_tally *tally = &plan->tallies[index];
        tally->files++;
        tally->bytes += slice->bytes;
        tally->files_after_partition += in_partition;
        tally->files_read += needed;
        tally->bytes_read += needed ? slice->bytes : 0;
    }
    return needed;
}

lochan_status lch_plan_add(lch_plan *plan, lch_arena *arena, lch_slice *slice, lochan_error *err) {
    LCH_PUSH(arena, plan->slices, plan->count, slice);
    return LOCHAN_OK;
}

static uint64_t hash_slice(const lch_slice *slice, uint64_t seed) {
    uint64_t overlays = 0;
    for (size_t i = 0; i < slice->overlay_count; i++) {
        const lch_overlay *overlay = slice->overlays[i];
        overlays += lch_hash_seeded(lch_span_of(overlay->path), seed + (uint64_t)overlay->offset);
    }
    return lch_hash_seeded(lch_span_of(slice->path), seed ^ overlays);
}

/* A sum, since the order of slices and overlays may change when metadata is rewritten. */
lch_unsigned_wide lch_slices_fingerprint(lch_slice *const *slices, size_t count) {
    lch_unsigned_wide sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (lch_unsigned_wide)hash_slice(slices[i], UINT64_C(1) << 62) << 64 |
               hash_slice(slices[i], 0);
    return sum;
}
