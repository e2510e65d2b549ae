/* The columns of text files: found by name in samples, then given their types. */
#pragma once

#include "base/context.h"
#include "base/map.h"
#include "column/field.h"
#include "file/text/spelling.h"

/* At any depth. JSON that uses data as keys would otherwise make a column of each. */
#define LCH_MAX_TEXT_COLUMNS 20000

typedef struct {
    const char *file;
    int64_t line;
} lch_text_place;

typedef struct {
    lch_span text;
    lch_text_place place;
} lch_text_example;

/* What the values in a sample were. A CSV cell is a plain one. */
enum {
    LCH_SEEN_PLAIN = 1,
    LCH_SEEN_JSON_WORD = 2, /* a number or a boolean */
    LCH_SEEN_JSON_STRING = 4,
    LCH_SEEN_OBJECT = 8,
    LCH_SEEN_ARRAY = 16
};

typedef struct lch_text_column {
    const char *name;
    lch_spelling spelling;
    struct lch_text_column **children; /* as a field's, in the order they were first met */
    size_t child_count;
    lch_map by_name, by_likeness; /* these also hold declared children that were not met */
    size_t position;              /* among its parent's children */
    bool met;
    atomic_bool too_narrow; /* a value after the sample needs the next wider type */

    const void *last_file; /* that had it in its header */
    size_t repeats;        /* of its name there */
    unsigned seen;
    lch_text_example *examples;
    size_t example_count;
} lch_text_column;

/* Starts as {0} but for the first five members. */
typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    lch_arena *samples; /* holds the examples, until the types are chosen */
    lch_date_style dates;
    char decimal_separator; /* 0 if not given */
    bool has_semicolons;    /* as a delimiter, which goes with decimal commas */

    lch_text_column root;
    lch_text_column **declared;
    size_t declared_count, column_count;
} lch_text_columns;

lochan_status lch_text_columns_declare(lch_text_columns *columns, const lch_field *hint,
                                       lochan_error *err);

/* Finds or adds a child. A CSV `file` gives each of its columns one of its own, and joins those of
 * other files whose names differ only in case and spaces. It is NULL for JSON. */
lochan_status lch_text_column_named(lch_text_columns *columns, lch_text_column *parent,
                                    lch_span name, const void *file, lch_text_column **out,
                                    lochan_error *err);

lochan_status lch_text_column_observe(lch_text_columns *columns, lch_text_column *column,
                                      unsigned seen, lch_text_example example, lochan_error *err);

/* Fails, saying that the text does not fit the column, and what to do. */
lochan_status lch_text_misfit(const lch_text_column *column, lch_span text, lochan_error *err);

/* Gives each column below `parent` that was too narrow its wider type, there and in `field`. */
bool lch_text_columns_widen(lch_text_column *parent, lch_field *field);

/* Puts the place before the message of a failure. */
lochan_status lch_text_error_at(lochan_error *err, lochan_status status, lch_text_place place);
