#include "engine/job_messages.h"

#include "engine/detached.h"

const lch_spec lch_no_partitions = {0};

static void carry_policy(lch_wire *wire, lch_write_policy *policy) {
    lch_wire_optional_text(wire, &policy->parquet.codec);
    LCH_WIRE_INT32(wire, policy->parquet.level);
    LCH_WIRE_INT64(wire, policy->target_file_bytes);
    LCH_WIRE_INT64(wire, policy->row_group_bytes);
    LCH_WIRE_INT64(wire, policy->row_group_rows);
}

static void carry_partitioning(lch_wire *wire, lch_table *table) {
    if (!lch_carry_spec_choice(wire, table, &table->spec))
        return;
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        const lch_field *source = lch_field_by_id(table->schema, field->source_id);
        if (source && field->transform.kind < LCH_VOID)
            lch_wire_require(
                wire, lch_values_interchange(lch_transform_result(field->transform, source->type),
                                             field->type));
    }
}

static void carry_sort_order(lch_wire *wire, lch_sort_order *order) {
    LCH_WIRE_INT32(wire, order->id);
    LCH_WIRE_ARRAY(wire, order->fields, order->count);
    for (size_t i = 0; i < order->count; i++) {
        LCH_WIRE_INT32(wire, order->fields[i].source_id);
        lch_wire_transform(wire, &order->fields[i].transform);
        LCH_WIRE_FLAG(wire, order->fields[i].descending);
        LCH_WIRE_FLAG(wire, order->fields[i].nulls_first);
    }
}

static void carry_stored_schema(lch_wire *wire, lch_table *table) {
    if (!lch_wire_flag(wire, table->stored_schema))
        return;
    lch_wire_schema(wire, &table->stored_schema);
    for (size_t i = 0; !wire->in.failed && i < table->stored_schema->child_count; i++) {
        const lch_field *stored = &table->stored_schema->children[i];
        lch_wire_require(
            wire, (size_t)stored->ordinal < table->schema->child_count &&
                      lch_field_same_shape(stored, &table->schema->children[stored->ordinal]));
    }
}

void lch_carry_ticket(lch_wire *wire, lch_table *table, lch_ticket *ticket) {
    lch_wire_text(wire, &ticket->job_id);
    lch_wire_require(wire, lch_uuid_parse(lch_span_of(ticket->job_id), (char[16]){0}));
    lch_wire_optional_text(wire, &ticket->parking);
    carry_policy(wire, &ticket->policy);
    if (ticket->parking)
        return;
    carry_partitioning(wire, table);
    carry_sort_order(wire, &table->sort_order);
    carry_stored_schema(wire, table);
    LCH_WIRE_ARRAY(wire, table->constraints, table->constraint_count);
    for (size_t i = 0; i < table->constraint_count; i++) {
        lch_constraint *constraint = (lch_constraint *)&table->constraints[i];
        lch_wire_text(wire, &constraint->name);
        lch_wire_text(wire, &constraint->condition);
    }
}

static void carry_stats(lch_wire *wire, lch_column_stats *stats) {
    LCH_WIRE_INT32(wire, stats->field_id);
    lch_wire_type(wire, &stats->type);
    lch_wire_require(wire, !lch_is_nested(stats->type));
    LCH_WIRE_FLAG(wire, stats->repeated);
    LCH_WIRE_AMOUNT(wire, stats->bytes);
    LCH_WIRE_AMOUNT(wire, stats->values);
    LCH_WIRE_AMOUNT(wire, stats->nulls);
    LCH_WIRE_AMOUNT(wire, stats->nans);
    lch_wire_value(wire, stats->type, &stats->min);
    lch_wire_value(wire, stats->type, &stats->max);
}

static void carry_new_file(lch_wire *wire, const lch_spec *spec, lch_slice *file) {
    LCH_WIRE_SET(wire, file->spec, spec);
    lch_wire_text(wire, &file->path);
    lch_wire_partition(wire, spec, &file->partition);
    LCH_WIRE_AMOUNT(wire, file->rows);
    LCH_WIRE_AMOUNT(wire, file->bytes);
    lch_wire_require(wire, file->rows >= 0 && file->bytes >= 0);
    LCH_WIRE_INT32(wire, file->sort_order_id);
    LCH_WIRE_ARRAY(wire, file->stats, file->stat_count);
    for (size_t i = 0; i < file->stat_count; i++)
        carry_stats(wire, (lch_column_stats *)&file->stats[i]);
    LCH_WIRE_ARRAY(wire, file->split_offsets, file->split_count);
    int64_t *offsets = (int64_t *)file->split_offsets;
    for (size_t i = 0; i < file->split_count; i++)
        LCH_WIRE_AMOUNT(wire, offsets[i]);
}

void lch_carry_result(lch_wire *wire, const char *job_id, const lch_spec *spec,
                      lch_job_result *result) {
    lch_wire_text(wire, &result->job_id);
    if (strcmp(result->job_id, job_id) != 0)
        return;
    LCH_WIRE_INT64(wire, result->part);
    LCH_WIRE_ARRAY(wire, result->files.items, result->files.count);
    for (size_t i = 0; i < result->files.count; i++) {
        lch_slice *file = LCH_WIRE_OBJECT(wire, result->files.items[i], lch_slice);
        if (!file)
            return;
        carry_new_file(wire, spec, file);
        lch_wire_require(wire, strstr(file->path, job_id));
    }
}
