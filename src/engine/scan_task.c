#include "engine/scan_task.h"

#include "base/map.h"
#include "engine/detached.h"
#include "table/keyed_log.h"

/* More row groups than a footer can list. */
#define MOST_SHARES INT32_MAX

typedef struct {
    const lch_table *table;
    const lch_field *schema;
    lch_slice **slices;
    size_t slice_count;
    /* An overlay travels once, however many slices have it. */
    const lch_overlay **overlays;
    size_t overlay_count;
    lch_map overlay_numbers; /* when packing: from an overlay's address to its place above */
} task_content;

static lochan_status list_overlays(lch_arena *arena, task_content *task, const lch_slice *slice,
                                   lochan_error *err) {
    for (size_t i = 0; i < slice->overlay_count; i++) {
        lch_span key = LCH_BYTES_AT(&slice->overlays[i]);
        if (lch_map_get(&task->overlay_numbers, key))
            continue;
        const size_t *number = lch_arena_copy(arena, &task->overlay_count, sizeof *number);
        LCH_NEED(number && lch_map_put(&task->overlay_numbers, arena, key, number));
        LCH_PUSH(arena, task->overlays, task->overlay_count, slice->overlays[i]);
    }
    return LOCHAN_OK;
}

static bool can_read(const lch_format *format, lch_overlay_kind kind) {
    return kind == LCH_DELETED_POSITIONS ? format->read_positions != NULL
           : kind == LCH_DELETED_KEYS    ? format->read_keys != NULL
                                         : format->read_log != NULL;
}

static void carry_overlay(lch_wire *wire, const lch_format *format, lch_overlay *overlay) {
    LCH_WIRE_NUMBER(wire, overlay->kind, LCH_DELETED_POSITIONS, LCH_KEYED_LOG);
    lch_wire_text(wire, &overlay->path);
    LCH_WIRE_INT64(wire, overlay->offset);
    LCH_WIRE_AMOUNT(wire, overlay->rows);
    LCH_WIRE_AMOUNT(wire, overlay->bytes);
    if (overlay->kind == LCH_DELETED_KEYS)
        lch_wire_schema(wire, &overlay->keys);
    if (lch_wire_require(wire, can_read(format, overlay->kind)) && format->carry_overlay)
        format->carry_overlay(wire, overlay);
}

/* One of the schema's leaves that have a value per row. NULL once the wire has failed. */
static const lch_field *carry_leaf(lch_wire *wire, const lch_field *schema, const lch_field *leaf) {
    int32_t id = leaf ? leaf->id : LCH_NO_ID;
    LCH_WIRE_INT32(wire, id);
    leaf = lch_field_locate(schema, id, &(lch_field_path){0});
    return lch_wire_require(wire, leaf && !lch_is_nested(leaf->type)) ? leaf : NULL;
}

static void carry_merge_rule(lch_wire *wire, const lch_field *schema, lch_merge_rule *rule) {
    lch_field *identity = &rule->identity;
    LCH_WIRE_SET(wire, *identity, ((lch_field){"", LCH_TYPE(LCH_STRUCT)}));
    LCH_WIRE_ARRAY(wire, identity->children, identity->child_count);
    lch_wire_require(wire, identity->child_count);
    for (size_t i = 0; i < identity->child_count; i++) {
        const lch_field *leaf = carry_leaf(wire, schema, &identity->children[i]);
        if (leaf)
            LCH_WIRE_SET(wire, identity->children[i], *leaf);
    }
    if (lch_wire_flag(wire, rule->deleted))
        LCH_WIRE_SET(wire, rule->deleted, carry_leaf(wire, schema, rule->deleted));
    lch_wire_require(wire, !rule->deleted || rule->deleted->type.kind == LCH_BOOL);
    LCH_WIRE_FLAG(wire, rule->has_file);
}

static void carry_overlay_choices(lch_wire *wire, const task_content *task, lch_slice *slice) {
    LCH_WIRE_ARRAY(wire, slice->overlays, slice->overlay_count);
    for (size_t i = 0; i < slice->overlay_count; i++) {
        const size_t *known =
            lch_map_get(&task->overlay_numbers, LCH_BYTES_AT(&slice->overlays[i]));
        size_t number = known ? *known : 0;
        LCH_WIRE_NUMBER(wire, number, 0, INT64_MAX);
        if (!lch_wire_require(wire, number < task->overlay_count))
            return;
        LCH_WIRE_SET(wire, slice->overlays[i], task->overlays[number]);
        lch_wire_require(wire, (slice->overlays[i]->kind == LCH_KEYED_LOG) == !!slice->merge);
    }
}

static void carry_shares(lch_wire *wire, lch_shares *shares) {
    LCH_WIRE_NUMBER(wire, shares->of, 0, MOST_SHARES);
    if (!shares->of)
        return;
    LCH_WIRE_NUMBER(wire, shares->end, 1, (int64_t)shares->of);
    LCH_WIRE_NUMBER(wire, shares->first, 0, (int64_t)shares->end - 1);
}

static void carry_slice(lch_wire *wire, const task_content *task, lch_slice *slice) {
    const lch_format *format = task->table->format;
    lch_wire_path(wire, &slice->path);
    LCH_WIRE_NUMBER(wire, slice->kind, LCH_PARQUET_FILE, LCH_OTHER_FILE);
    if (lch_carry_spec_choice(wire, task->table, &slice->spec))
        lch_wire_partition(wire, slice->spec, &slice->partition);
    LCH_WIRE_AMOUNT(wire, slice->rows);
    LCH_WIRE_AMOUNT(wire, slice->bytes);
    LCH_WIRE_INT64(wire, slice->residual);
    if (lch_wire_flag(wire, slice->merge)) {
        lch_merge_rule *rule = LCH_WIRE_OBJECT(wire, slice->merge, lch_merge_rule);
        if (rule)
            carry_merge_rule(wire, task->schema, rule);
    } else {
        carry_shares(wire, &slice->shares);
    }
    carry_overlay_choices(wire, task, slice);
    lch_wire_require(wire, !slice->merge || slice->overlay_count);
    if (slice->overlay_count && format->carry_slice)
        format->carry_slice(wire, slice);
}

static void carry_task(lch_wire *wire, task_content *task, lch_task_query *query) {
    lch_wire_optional_text(wire, &query->columns);
    lch_wire_optional_text(wire, &query->condition);
    LCH_WIRE_NUMBER(wire, query->limit, -1, INT64_MAX);
    LCH_WIRE_NUMBER(wire, query->now_us, 0, INT64_MAX);
    LCH_WIRE_ARRAY(wire, task->overlays, task->overlay_count);
    for (size_t i = 0; i < task->overlay_count; i++) {
        lch_overlay *overlay = LCH_WIRE_OBJECT(wire, task->overlays[i], lch_overlay);
        if (!overlay)
            return;
        carry_overlay(wire, task->table->format, overlay);
    }
    LCH_WIRE_ARRAY(wire, task->slices, task->slice_count);
    for (size_t i = 0; i < task->slice_count; i++) {
        lch_slice *slice = LCH_WIRE_OBJECT(wire, task->slices[i], lch_slice);
        if (!slice)
            return;
        carry_slice(wire, task, slice);
    }
}

lochan_status lch_scan_task_pack(lch_arena *arena, const lch_plan *plan, const lch_stretch *stretch,
                                 const lch_task_query *query, lch_span *out, lochan_error *err) {
    task_content task = {plan->table, plan->schema, stretch->slices, stretch->count};
    for (size_t i = 0; i < stretch->count; i++)
        LCH_TRY(list_overlays(arena, &task, stretch->slices[i], err));
    lch_wire wire;
    lch_wire_pack(&wire, arena, LCH_TASK_MESSAGE);
    lch_table_pack(&wire, plan->table, plan->schema);
    carry_task(&wire, &task, (lch_task_query *)query);
    return lch_wire_finish_packing(&wire, out, err);
}

static lochan_status give_carried_slices(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                                         lochan_error *err) {
    (void)ctx;
    const task_content *task = lch_detached_of(plan->table)->state;
    for (size_t i = 0; i < task->slice_count; i++) {
        if (task->slices[i]->residual & ~lch_filter_whole(plan->filter))
            return lch_fail(err, LOCHAN_CORRUPT, "the task is damaged: its filter is incomplete");
        LCH_TRY(lch_plan_add(plan, arena, task->slices[i], err));
    }
    return LOCHAN_OK;
}

lochan_status lch_scan_task_unpack(lch_arena *arena, const lch_session *session, lch_span message,
                                   lch_table **table, lch_task_query *query, lochan_error *err) {
    static const lch_version planned_version = {0};
    lch_wire wire;
    task_content *task;
    LCH_TRY(lch_wire_unpack(&wire, arena, LCH_TASK_MESSAGE, message, err));
    LCH_TRY(lch_table_unpack(&wire, session, table, err));
    LCH_NEW(arena, task, 1);
    *task = (task_content){*table, (*table)->schema};
    *query = (lch_task_query){0};
    carry_task(&wire, task, query);
    lch_detached *detached = lch_detached_of(*table);
    detached->state = task;
    detached->format.plan = give_carried_slices;
    (*table)->current = &planned_version;
    return lch_wire_finish_unpacking(&wire, err);
}
