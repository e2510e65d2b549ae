#include "sql/workload.h"

#include "engine/advice/advice.h"
#include "engine/rewrite.h"
#include "sql/syntax.h"

#include <strings.h>

typedef struct {
    const lch_table *table;
    lch_workload *workload;
    size_t left_out;
} collector;

/* A name cannot be compared with a path, so there only the columns can tell. */
static bool may_read(const lch_from *from, const lch_address *address) {
    const lch_name_path *parts = &from->table.parts;
    if (from->kind != LCH_FROM_TABLE)
        return false;
    if (!address->name || from->table.path || strchr(parts->names[parts->count - 1], '/'))
        return true;
    const char *level = strrchr(address->namespace, '.');
    level = level ? level + 1 : address->namespace;
    return strcasecmp(parts->names[parts->count - 1], address->name) == 0 &&
           (parts->count == 1 || strcasecmp(parts->names[parts->count - 2], level) == 0 ||
            strcasecmp(parts->names[parts->count - 2], address->namespace) == 0);
}

static lochan_status add_next(collector *self, lch_parser *parser, lochan_error *err) {
    const lch_select *query = NULL;
    const lch_expr *condition;
    if (lch_peek(parser, "SELECT")) {
        LCH_TRY(lch_parse_query(parser, &query, err));
        condition = query->where;
    } else {
        lch_accept(parser, "WHERE");
        LCH_TRY(lch_parse_expr(parser, &condition, err));
    }
    if (query && !may_read(&query->from, &self->table->address)) {
        self->left_out++;
        return LOCHAN_OK;
    }
    if (self->workload->count == LCH_MAX_ADVICE_FILTERS)
        return lch_fail(err, LOCHAN_INVALID, "there are over %d filters: give a sample of them",
                        LCH_MAX_ADVICE_FILTERS);
    lch_scope scope = lch_table_scope(self->table, query ? query->from.alias : NULL);
    LCH_TRY(lch_expr_bind_condition(parser->arena, condition, &scope, &condition, err));
    LCH_PUSH(parser->arena, self->workload->conditions, self->workload->count, condition);
    return LOCHAN_OK;
}

static bool is_at_break(const lch_parser *parser) {
    return parser->token.kind == LCH_TOKEN_END || lch_peek(parser, ";") ||
           memchr(parser->previous_end, '\n',
                  (size_t)(parser->token.text.data - parser->previous_end));
}

static lochan_status add_text(collector *self, lch_arena *arena, const char *text,
                              lochan_error *err) {
    lch_parser parser;
    LCH_NEED(text = lch_arena_string(arena, text));
    lch_parser_init(&parser, arena, lch_span_of(text));
    while (parser.token.kind != LCH_TOKEN_END) {
        if (lch_accept(&parser, ";"))
            continue;
        LCH_TRY(add_next(self, &parser, err));
        if (!is_at_break(&parser))
            return lch_expected(&parser, "a semicolon or a new line after the filter", err);
    }
    return LOCHAN_OK;
}

lochan_status lch_sql_workload(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               const char *const *texts, size_t count, lch_workload *out,
                               lochan_error *err) {
    collector self = {table, out};
    *out = (lch_workload){0};
    for (size_t i = 0; i < count; i++)
        LCH_TRY(add_text(&self, arena, texts[i], err));
    if (!out->count)
        return lch_fail(err, LOCHAN_INVALID,
                        "advice needs at least one filter or query of %s, such as \"id = 7\"",
                        table->label);
    if (self.left_out)
        lch_notice(ctx, "left out %zu %s not read %s", self.left_out,
                   self.left_out == 1 ? "query that does" : "queries that do", table->label);
    return LOCHAN_OK;
}
