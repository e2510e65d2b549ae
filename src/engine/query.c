/* The operators that stream: filter, project and limit. */
#include "engine/query.h"

#include "column/select.h"
#include "expr/expr.h"

static lochan_status filter_batch(void *condition, const lch_vector *batch, lch_vector **out,
                                  lochan_error *err) {
    lch_vector *mask;
    LCH_TRY(lch_expr_evaluate(condition, batch, &mask, err));
    lochan_status status = lch_vector_filter(batch, mask, out, err);
    lch_vector_release(mask);
    return status;
}

lochan_status lch_query_filter(lch_arena *arena, lch_source *input, const lch_expr *condition,
                               lch_source **out, lochan_error *err) {
    *out = input;
    return condition ? lch_source_map(arena, input, input->schema, filter_batch, (void *)condition,
                                      out, err)
                     : LOCHAN_OK;
}

typedef struct {
    const lch_expr **columns;
    size_t count;
} projection;

static lochan_status project_batch(void *state, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    const projection *wanted = state;
    lch_vector *result;
    LCH_NEED(result = lch_vector_new(batch->type, batch->length, wanted->count));
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < wanted->count; i++)
        status = lch_expr_evaluate(wanted->columns[i], batch, &result->children[i], err);
    return lch_vector_yield(status, result, out);
}

lochan_status lch_query_project(lch_arena *arena, lch_source *input, const lch_expr *const *columns,
                                const lch_field *schema, lch_source **out, lochan_error *err) {
    projection *wanted;
    LCH_NEW(arena, wanted, 1);
    wanted->count = schema->child_count;
    LCH_NEED(wanted->columns = lch_arena_copy(arena, columns, wanted->count * sizeof *columns));
    return lch_source_map(arena, input, schema, project_batch, wanted, out, err);
}

typedef struct {
    lch_source source;
    lch_stream *input;
    size_t to_skip, to_give;
} limited_source;

static lochan_status next_limited_part(lch_source *source, lch_stream **out, lochan_error *err) {
    limited_source *limited = (limited_source *)source;
    lch_vector *rows = NULL;
    for (*out = NULL; !rows;) {
        lch_vector *batch = NULL;
        if (limited->to_give)
            LCH_TRY(limited->input->next(limited->input, &batch, err));
        if (!batch)
            return LOCHAN_OK;
        size_t skipped = LCH_MIN(limited->to_skip, batch->length);
        size_t given = LCH_MIN(limited->to_give, batch->length - skipped);
        limited->to_skip -= skipped;
        limited->to_give -= given;
        lochan_status status =
            given ? lch_vector_slice(batch, skipped, given, &rows, err) : LOCHAN_OK;
        lch_vector_release(batch);
        LCH_TRY(status);
    }
    if (!limited->to_give)
        lch_stream_close(limited->input);
    *out = lch_stream_of(rows);
    lch_vector_release(rows);
    return LCH_GOT(*out);
}

lochan_status lch_query_limit(lch_context *ctx, lch_arena *arena, lch_source *input, int64_t offset,
                              int64_t limit, lch_source **out, lochan_error *err) {
    *out = input;
    if (offset == 0 && limit < 0)
        return LOCHAN_OK;
    limited_source *limited;
    LCH_NEW(arena, limited, 1);
    *limited = (limited_source){{input->schema, next_limited_part},
                                NULL,
                                (size_t)offset,
                                limit < 0 ? SIZE_MAX : (size_t)limit};
    *out = &limited->source;
    return lch_source_read(ctx, arena, input, &limited->input, err);
}
