#include "table/inspection.h"

#include "table/format.h"

#define BATCH_ROWS 4096 /* a row of `files` can take many kilobytes */

lch_field lch_summary_entries[1] = LCH_MAP_ENTRIES(LCH_STRING, LCH_STRING);

lochan_status lch_inspection_begin(lch_inspection *self, const lch_field *columns, size_t count,
                                   lochan_error *err) {
    const lch_field root = {.name = "",
                            .type = {LCH_STRUCT},
                            .required = true,
                            .children = (lch_field *)columns,
                            .child_count = count};
    int32_t last_id = 0;
    LCH_NEW(self->arena, self->schema, 1);
    LCH_TRY(lch_field_copy(self->arena, &root, self->schema, err));
    lch_field_assign_ids(self->schema, &last_id);
    return lch_builder_init(&self->rows, self->schema, err);
}

static lochan_status end_batch(lch_inspection *self, lochan_error *err) {
    lch_vector *batch;
    LCH_TRY(lch_builder_finish(&self->rows, &batch, err));
    LCH_NEED(lch_vector_defer(self->arena, batch));
    if (batch->length)
        LCH_PUSH(self->arena, self->batches, self->batch_count, batch);
    return lch_context_check(self->ctx, err);
}

lochan_status lch_inspection_end_row(lch_inspection *self, lochan_error *err) {
    lch_builder_end_row(&self->rows);
    return self->rows.length < BATCH_ROWS ? LOCHAN_OK : end_batch(self, err);
}

lochan_status lch_inspection_summary(lch_inspection *self, lch_builder *column,
                                     const lch_version *version, lochan_error *err) {
    lch_options summary = {0};
    LCH_TRY(self->table->format->summary(self->arena, self->table, version, &summary, err));
    for (size_t i = 0; i < summary.count; i++) {
        lch_builder_string(&column->children->children[0], summary.items[i].key);
        lch_builder_string(&column->children->children[1], summary.items[i].value);
        lch_builder_end_row(column->children);
    }
    lch_builder_end_row(column);
    return LOCHAN_OK;
}

lochan_status lch_inspection_run(lch_inspection *self, lch_lister *list, lch_source **out,
                                 lochan_error *err) {
    lochan_status status;
    LCH_CHECK(list(self, err));
    LCH_CHECK(end_batch(self, err));
    status = lch_source_of(self->arena, self->schema, self->batches, self->batch_count, out, err);
done:
    lch_builder_free(&self->rows);
    return status;
}
