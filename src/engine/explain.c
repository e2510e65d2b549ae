#include "engine/explain.h"

#include "column/built.h"
#include "engine/explain_note.h"

#define PLANNED_COLUMNS 8

static const lch_field columns[] = {
    {"spec_id", {LCH_INT32}},
    {"spec", {LCH_STRING}},
    {"files_total", {LCH_INT64}},
    {"files_after_partition", {LCH_INT64}},
    {"files_read", {LCH_INT64}},
    {"bytes_total", {LCH_INT64}},
    {"bytes_read", {LCH_INT64}},
    {"note", {LCH_STRING}},
    /* From here on, for ANALYZE alone. */
    {"row_groups_total", {LCH_INT64}},
    {"row_groups_read", {LCH_INT64}},
    {"pages_read", {LCH_INT64}},
    {"rows_read", {LCH_INT64}},
    {"rows_matched", {LCH_INT64}},
    {"time_ms", {LCH_DOUBLE}},
};

static const lch_field planned = {
    "", {LCH_STRUCT}, .children = (lch_field *)columns, .child_count = PLANNED_COLUMNS};
static const lch_field analysed = {
    "", {LCH_STRUCT}, .children = (lch_field *)columns, .child_count = LCH_COUNT(columns)};

static lochan_status add_row(lch_builder *rows, const lch_plan *plan, const lch_analysis *analysis,
                             size_t index, lochan_error *err) {
    static const lch_scan_counters none;
    const lch_spec *spec = &plan->table->specs[index];
    const lch_spec_tally *tally = &plan->tallies[index];
    const lch_scan_counters *counters = analysis ? &analysis->counters[index] : &none;
    lch_buffer text = {0}, note = {0};
    lch_explain_note(&note, plan, index);
    lch_spec_format(&text, plan->schema, spec);
    lch_value values[LCH_COUNT(columns)] = {
        LCH_INTEGER(spec->id),
        LCH_BYTES(text.size ? lch_buffer_span(&text) : lch_span_of("unpartitioned")),
        LCH_INTEGER(tally->files),
        LCH_INTEGER(tally->files_after_partition),
        LCH_INTEGER(tally->files_read),
        LCH_INTEGER(tally->bytes),
        LCH_INTEGER(tally->bytes_read),
        {.bytes = lch_buffer_span(&note), .present = note.size > 0},
        LCH_INTEGER(counters->groups),
        LCH_INTEGER(counters->groups_read),
        LCH_INTEGER(counters->pages_read),
        LCH_INTEGER(counters->rows_read),
        LCH_INTEGER(counters->rows_kept),
        LCH_REAL(analysis ? (double)analysis->elapsed_us / 1000 : 0),
    };
    for (size_t i = 0; i < rows->child_count; i++)
        lch_builder_value(&rows->children[i], values[i]);
    lch_builder_end_row(rows);
    lochan_status status = LCH_GOT(!text.failed && !note.failed);
    lch_buffer_free(&note);
    lch_buffer_free(&text);
    return status;
}

lochan_status lch_explain(lch_arena *arena, const lch_plan *plan, const lch_analysis *analysis,
                          lch_source **out, lochan_error *err) {
    const lch_field *schema = analysis ? &analysed : &planned;
    lch_builder rows;
    lochan_status status;
    LCH_CHECK(lch_builder_init(&rows, schema, err));
    for (size_t i = 0; i < plan->table->spec_count; i++)
        LCH_CHECK(add_row(&rows, plan, analysis, i, err));
    status = lch_built_source(arena, &rows, schema, out, err);
done:
    lch_builder_free(&rows);
    return status;
}
