#include "table/skipping.h"

/* Settling the filter for a stretch shorter than this is not worth a batch of its own. */
#define SHORTEST_OWN_RANGE 4096

typedef struct {
    const lch_field *leaf; /* NULL if the file has no bounds of use */
    lch_page_bounds *pages;
    size_t page_count, next_page;
} filter_column;

/* Moves every column to the page that holds `row`, and gives the row where the first one ends. */
static int64_t turn_pages(filter_column *columns, size_t count, int64_t row, int64_t end,
                          lch_bounds *bounds) {
    for (size_t i = 0; i < count; i++) {
        filter_column *column = &columns[i];
        while (column->next_page < column->page_count &&
               column->pages[column->next_page].first_row <= row)
            bounds[i] = column->pages[column->next_page++].bounds;
        if (column->next_page < column->page_count)
            end = LCH_MIN(end, column->pages[column->next_page].first_row);
    }
    return end;
}

static lochan_status add_range(lch_arena *arena, lch_row_range range, lch_row_range **ranges,
                               size_t *count, lochan_error *err) {
    lch_row_range *last = *count ? &(*ranges)[*count - 1] : NULL;
    if (last && last->end == range.start &&
        (last->residual == range.residual || last->end - last->start < SHORTEST_OWN_RANGE)) {
        last->end = range.end;
        last->residual |= range.residual;
    } else {
        LCH_PUSH(arena, *ranges, *count, range);
    }
    return LOCHAN_OK;
}

lochan_status lch_matching_ranges(lch_arena *arena, const lch_skipper *skipper, size_t group,
                                  lch_residual residual, lch_row_range **out, size_t *count,
                                  lochan_error *err) {
    size_t group_count, column_count = residual ? skipper->filter->column_count : 0;
    int64_t rows = lch_parquet_groups(skipper->file, &group_count)[group].rows;
    filter_column *columns;
    lch_bounds *bounds;
    LCH_NEW(arena, columns, column_count);
    LCH_NEW(arena, bounds, column_count);
    for (size_t i = 0; i < column_count; i++) {
        const lch_field *field = skipper->filter->columns[i];
        const lch_field *leaf = lch_field_locate(skipper->file_schema, field->id, NULL);
        if (leaf && lch_values_interchange(leaf->type, field->type)) {
            columns[i].leaf = leaf;
            bounds[i] = lch_parquet_group_bounds(skipper->file, group, leaf);
        }
    }
    *out = NULL;
    *count = 0;
    if (residual && lch_pruner_judge(skipper->pruner, bounds, &residual) == LCH_NONE)
        return LOCHAN_OK;
    for (size_t i = 0; residual && i < column_count; i++)
        if (columns[i].leaf)
            LCH_TRY(lch_parquet_page_bounds(skipper->file, arena, group, columns[i].leaf,
                                            &columns[i].pages, &columns[i].page_count, err));
    for (lch_row_range range = {0}; range.start < rows; range.start = range.end) {
        range.end = turn_pages(columns, column_count, range.start, rows, bounds);
        range.residual = residual;
        if (!residual || lch_pruner_judge(skipper->pruner, bounds, &range.residual) != LCH_NONE)
            LCH_TRY(add_range(arena, range, out, count, err));
    }
    return LOCHAN_OK;
}
