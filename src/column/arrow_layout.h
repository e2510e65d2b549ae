/* How an imported Arrow field is laid out, where that is not how Lochan holds it. */
#pragma once

#include "column/arrow.h"

typedef struct lch_arrow_layout {
    lch_type type;
    enum {
        LCH_ARROW_NATIVE,
        LCH_ARROW_LONG_OFFSETS,
        LCH_ARROW_TEXT_VIEW,
        LCH_ARROW_LIST_VIEW,  /* offsets and sizes of `width` bytes */
        LCH_ARROW_FIXED_LIST, /* of `factor` items */
        LCH_ARROW_SCALED, /* integers of `width` bytes, times `factor`, or divided by -`factor` */
        LCH_ARROW_DICTIONARY /* indexes of `width` bytes into the one child */
    } form;
    size_t width;
    int64_t factor;
    bool is_unsigned;
    struct lch_arrow_layout *children;
    size_t child_count;
    const char *name;
} lch_arrow_layout;

lochan_status lch_arrow_layout_import(lch_arena *arena, const struct ArrowSchema *schema,
                                      lch_field *field, lch_arrow_layout *layout,
                                      lochan_error *err);

/* Rows of an array, checked. The vector shares what buffers it can, and keeps `owner` alive. */
lochan_status lch_arrow_import_rows(const lch_arrow_layout *layout, const struct ArrowArray *array,
                                    const lch_vector *owner, size_t start, size_t length,
                                    lch_vector **out, lochan_error *err);
