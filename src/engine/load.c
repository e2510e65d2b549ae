#include "engine/load.h"

#include "column/store.h"
#include "engine/define.h"
#include "engine/identity.h"
#include "engine/row_change.h"
#include "engine/scheme.h"
#include "file/text/reader.h"
#include "storage/standard_input.h"

/* Each reads the files again, after a late row that needs a wider type than the first ones. */
#define MOST_WIDENINGS 8

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_session *session;
    const lch_load_request *request;

    lch_source *unread; /* rows that are open, and that no attempt has used up */
    lch_store *kept;    /* rows that can be read only once, for each attempt */
    bool creating;
    const char *label;
    lch_write_result result;
} loader;

/* Text takes the types of the columns that it goes to, unless others were declared. */
static lochan_status open_files(loader *load, const lch_field *table_schema, lch_source **out,
                                lochan_error *err) {
    const lch_load_request *request = load->request;
    lch_relation *relation;
    LCH_NEW(load->arena, relation, 1);
    LCH_TRY(lch_files_open(load->ctx, load->arena, request->patterns, request->pattern_count,
                           &request->read_options,
                           request->declared ? request->declared : table_schema, relation, err));
    return lch_relation_read(load->ctx, load->arena, relation, out, err);
}

static bool is_read_once(const lch_load_request *request) {
    for (size_t i = 0; i < request->pattern_count; i++)
        if (strcmp(request->patterns[i], LCH_STANDARD_INPUT) == 0)
            return true;
    return request->rows != NULL;
}

/* Files can be read again after a conflict. A stream is kept for that only if it must be. */
static bool can_repeat(const loader *load) {
    return !is_read_once(load->request) || load->request->mode == LCH_LOAD_UPSERT;
}

static lochan_status replay_rows(loader *load, lch_source **out, lochan_error *err) {
    if (!load->kept) {
        LCH_TRY(lch_store_new(load->arena, load->ctx->memory_limit / 8, &load->kept, err));
        LCH_TRY(lch_store_fill(load->ctx, load->kept, load->unread, err));
    }
    return lch_store_source(load->arena, load->kept, load->unread->schema, out, err);
}

static lochan_status take_rows(loader *load, const lch_table *table, lch_source **out,
                               lochan_error *err) {
    if (!load->unread)
        LCH_TRY(open_files(load, table->schema, &load->unread, err));
    if (is_read_once(load->request) && can_repeat(load))
        return replay_rows(load, out, err);
    *out = load->unread;
    load->unread = NULL;
    return LOCHAN_OK;
}

/* A format may have stored the transform that was wanted as a generated column. */
static bool stands_for(const lch_table *table, const lch_partition_field *stored,
                       const lch_partition_field *wanted) {
    const lch_field *column = lch_field_by_id(table->schema, stored->source_id);
    for (size_t i = 0; column && column->generated && i < table->spec->count; i++)
        if (table->spec->fields[i].derived && lch_same_term(&table->spec->fields[i], wanted))
            return true;
    return lch_same_term(stored, wanted);
}

static bool same_partitioning(const lch_table *table, const lch_spec *wanted) {
    size_t matched = 0;
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (!lch_partition_is_listed(field))
            continue;
        if (matched == wanted->count || !stands_for(table, field, &wanted->fields[matched++]))
            return false;
    }
    return matched == wanted->count;
}

static lochan_status check_partitioning(const loader *load, const lch_table *table,
                                        lochan_error *err) {
    const lch_load_request *request = load->request;
    lch_spec wanted;
    LCH_TRY(request->parse_spec(load->arena, table->schema, request->partition_by, &wanted, err));
    if (same_partitioning(table, &wanted))
        return LOCHAN_OK;
    lch_buffer text = {0};
    lch_spec_format(&text, table->schema, table->spec);
    const char *current = lch_buffer_finish(&text, load->arena);
    LCH_NEED(current);
    return lch_fail(err, LOCHAN_INVALID,
                    "%s is partitioned by (%s), not by (%s); leave the partitioning out, or change "
                    "it with %s",
                    table->label, current, request->partition_by,
                    table->can.evolve_spec ? "ALTER TABLE ... ADD PARTITION FIELD"
                    : table->keying        ? "CREATE TABLE ... AS SELECT, as a new table"
                                           : "CREATE OR REPLACE TABLE ... AS SELECT");
}

static bool has_properties(const lch_table *table, const lch_options *wanted) {
    for (size_t i = 0; i < wanted->count; i++) {
        const char *value = lch_options_get(&table->properties, wanted->items[i].key, NULL);
        if (!value || strcmp(value, wanted->items[i].value) != 0)
            return false;
    }
    return true;
}

static lochan_status adapt_table(const loader *load, lch_transaction *txn,
                                 const lch_field *incoming, lochan_error *err) {
    const lch_load_request *request = load->request;
    if (!has_properties(txn->table, &request->properties))
        LCH_TRY(lch_alter_properties(txn, &request->properties, NULL, err));
    if (request->merge_schema)
        LCH_TRY(lch_merge_schema(txn, incoming, err));
    return request->partition_by ? check_partitioning(load, txn->table, err) : LOCHAN_OK;
}

static bool has_new_column(const lch_table *table, const lch_field *incoming) {
    bool found = false;
    for (size_t i = 0; i < incoming->child_count; i++)
        found |= lch_field_child(table->schema, incoming->children[i].name) == LCH_NO_CHILD;
    return found;
}

static lochan_status write_rows(lch_transaction *txn, void *state, lochan_error *err) {
    loader *load = state;
    const lch_load_request *request = load->request;
    load->result = (lch_write_result){0};
    lch_source *rows;
    LCH_TRY(take_rows(load, txn->table, &rows, err));
    if (!load->creating)
        LCH_TRY(adapt_table(load, txn, rows->schema, err));
    if (request->key_count && request->mode != LCH_LOAD_UPSERT &&
        !lch_is_record_key(txn->table, request->keys, request->key_count))
        return lch_fail(err, LOCHAN_INVALID,
                        "a key needs the mode upsert, unless it is the record key of %s",
                        txn->table->label);
    if (request->mode == LCH_LOAD_UPSERT) {
        lch_upsert_request upsert = {rows, request->keys, request->key_count};
        return lch_upsert(txn, &upsert, NULL, &load->result, err);
    }
    /* A new table has the input's columns in order, but may have had to rename some. */
    lch_matching matching = {.by_position = load->creating};
    const lch_field *incoming = rows->schema;
    lochan_status status =
        lch_conform(&txn->arena, rows, txn->table->schema, &matching, &rows, err);
    if (status == LOCHAN_INVALID && !load->creating && has_new_column(txn->table, incoming))
        return lch_fail(err, status, "%s; --merge-schema adds new columns", err->message);
    LCH_TRY(status);
    if (request->mode == LCH_LOAD_APPEND || load->creating)
        return lch_append(txn, rows, NULL, &load->result, err);
    lch_overwrite_request overwrite = {.rows = rows, .blind = true};
    return lch_overwrite(txn, &overwrite, NULL, &load->result, err);
}

static lochan_status commit_rows(loader *load, const lch_table *table, lochan_error *err) {
    lch_table *committed = NULL;
    load->label = table->label;
    LCH_TRY(lch_transact(load->ctx, table, can_repeat(load) && !load->creating, write_rows, load,
                         &committed, err));
    lch_table_release(committed);
    return LOCHAN_OK;
}

static lochan_status schema_for_rows(const loader *load, lch_field **out, lochan_error *err) {
    const lch_field *declared = load->request->declared;
    lch_field *schema;
    LCH_NEW(load->arena, schema, 1);
    LCH_TRY(lch_field_copy(load->arena, load->unread->schema, schema, err));
    for (size_t i = 0; declared && i < declared->child_count; i++) {
        size_t index;
        LCH_TRY(lch_error_at(err,
                             lch_field_need_child(schema, declared->children[i].name, &index, err),
                             "the declared schema does not match the input"));
        LCH_TRY(lch_field_copy(load->arena, &declared->children[i], &schema->children[index], err));
    }
    int32_t last_id = 0;
    lch_field_assign_ids(schema, &last_id);
    *out = schema;
    return LOCHAN_OK;
}

static lochan_status create_from_rows(loader *load, lochan_error *err) {
    const lch_load_request *request = load->request;
    lch_field *schema;
    LCH_TRY(schema_for_rows(load, &schema, err));
    lch_table_definition definition = {.schema = schema,
                                       .properties = request->properties,
                                       .keys = request->keys,
                                       .key_count = request->key_count};
    if (request->partition_by)
        LCH_TRY(
            request->parse_spec(load->arena, schema, request->partition_by, &definition.spec, err));
    bool made_namespace;
    LCH_TRY(lch_namespace_ensure(load->ctx, &request->address, &made_namespace, err));
    lch_table *table;
    lochan_status status =
        lch_table_define(load->ctx, load->arena, load->session, &request->address, request->format,
                         &definition, &table, err);
    if (status == LOCHAN_OK)
        status = commit_rows(load, table, err);
    if (made_namespace)
        lch_namespace_withdraw(load->ctx, &request->address, status);
    return status;
}

static lochan_status create_table(loader *load, lochan_error *err) {
    if (!load->unread)
        LCH_TRY(open_files(load, NULL, &load->unread, err));
    lch_source *rows = load->unread;
    lochan_status status = create_from_rows(load, err);
    for (int i = 0; i < MOST_WIDENINGS && status == LOCHAN_INVALID && lch_text_widen(rows); i++) {
        load->unread = rows;
        status = create_from_rows(load, err);
    }
    return status;
}

static lochan_status load_once(loader *load, lochan_error *err) {
    const lch_load_request *request = load->request;
    lch_table *table;
    lochan_status status = lch_session_open(load->ctx, load->arena, load->session,
                                            &request->address, request->format, &table, err);
    if (status == LOCHAN_NO_SUCH_TABLE && request->format) {
        status = lch_session_open(load->ctx, load->arena, load->session, &request->address, NULL,
                                  &table, err);
        if (status == LOCHAN_OK && !lch_span_is(lch_span_of(request->format), table->format->name))
            return lch_fail(err, LOCHAN_INVALID,
                            "%s has the format %s, not %s; leave the format out", table->label,
                            table->format->name, request->format);
    }
    load->creating = status == LOCHAN_NO_SUCH_TABLE;
    if (load->creating)
        return create_table(load, err);
    LCH_TRY(status);
    return commit_rows(load, table, err);
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

/* The commit has landed, so running out of memory here only shortens the line. */
static const char *summarize(const loader *load) {
    long long inserted = load->result.rows_inserted, files = load->result.files_added;
    lch_buffer line = {0};
    if (load->creating)
        lch_buffer_printf(&line, "Created %s with", load->label);
    else if (load->request->mode == LCH_LOAD_OVERWRITE)
        lch_buffer_printf(&line, "Overwrote %s with", load->label);
    else if (load->request->mode == LCH_LOAD_UPSERT || load->result.rows_updated)
        lch_buffer_printf(&line, "Upserted into %s: updated %lld and inserted", load->label,
                          (long long)load->result.rows_updated);
    else
        lch_buffer_printf(&line, "Appended to %s:", load->label);
    lch_buffer_printf(&line, " %lld row%s in %lld file%s", inserted, plural(inserted), files,
                      plural(files));
    const char *text = lch_buffer_finish(&line, load->arena);
    return text ? text : "Loaded";
}

lochan_status lch_load(lch_context *ctx, lch_arena *arena, const lch_session *session,
                       const lch_load_request *request, const char **summary, lochan_error *err) {
    loader *load;
    LCH_NEW(arena, load, 1);
    *load = (loader){ctx, arena, session, request, request->rows};
    lochan_status status = load_once(load, err);
    if (status == LOCHAN_TABLE_EXISTS) {
        /* Another writer created the table first, so the rows go into that one. */
        if (!can_repeat(load) && !load->unread)
            return lch_fail(err, LOCHAN_CONFLICT,
                            "another writer created %s first; write the rows again", load->label);
        if (!is_read_once(request))
            load->unread = NULL;
        status = load_once(load, err);
    }
    LCH_TRY(status);
    *summary = summarize(load);
    return LOCHAN_OK;
}
