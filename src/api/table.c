/* Tables' handles: creating, opening, naming and dropping tables. */
#include "api/arguments.h"

#include "catalog/catalog.h"
#include "column/arrow.h"
#include "engine/define.h"
#include "storage/storage.h"

void lochan_table_free(lochan_table *table) {
    if (!table || atomic_fetch_sub(&table->references, 1) != 1)
        return;
    lch_table_release(table->current);
    lochan_catalog_free(table->catalog);
    lch_free(table);
}

static void release_handle(void *table) {
    lochan_table_free(table);
}

/* A handle that the call owns. It is made before any commit, since nothing may fail after one. */
static lochan_status new_handle(lch_call *call, lochan_table **out, lochan_error *err) {
    lochan_table *table = lch_alloc_zeroed(1, sizeof *table);
    LCH_NEED(table);
    atomic_init(&table->references, 1);
    table->catalog = lch_catalog_handle_retain(call->catalog);
    *out = table;
    return LCH_GOT(lch_arena_defer(call->arena, release_handle, table));
}

static void give_handle(lochan_table *table, lochan_table **out) {
    if (out) {
        atomic_fetch_add(&table->references, 1);
        *out = table;
    }
}

static lochan_status give_handle_at(lch_call *call, const lch_table *table, lochan_table **out,
                                    lochan_error *err) {
    lochan_table *handle;
    LCH_TRY(new_handle(call, &handle, err));
    handle->current = lch_table_retain(table);
    give_handle(handle, out);
    return LOCHAN_OK;
}

lochan_status lch_call_table(lch_call *call, lochan_table *table, lch_table **out,
                             lochan_error *err) {
    lch_lock_handles();
    *out = lch_table_retain(table->current);
    lch_unlock_handles();
    return lch_table_defer(call->arena, *out, err);
}

static bool is_later(const lch_table *a, const lch_table *b) {
    return a->current && (!b->current || a->current->sequence > b->current->sequence);
}

void lch_table_handle_move(lochan_table *table, const lch_table *from, lch_table *to) {
    lch_lock_handles();
    lch_table *unused = table->current;
    if (unused != from && is_later(unused, to)) /* another thread has moved it further */
        unused = to;
    else
        table->current = to;
    lch_unlock_handles();
    lch_table_release(unused);
}

static lochan_status set_order(lch_transaction *txn, void *order, lochan_error *err) {
    if (!order)
        return LOCHAN_OK;
    const char *clause = lch_arena_printf(&txn->arena, "WRITE ORDERED BY %s", (char *)order);
    LCH_NEED(clause);
    return lch_sql_alter(txn, clause, err);
}

static lochan_status read_definition(lch_call *call, const struct ArrowSchema *arrow,
                                     const char *const *properties, lch_table_definition *out,
                                     lochan_error *err) {
    lch_field *schema;
    LCH_NEW(call->arena, schema, 1);
    LCH_TRY(lch_schema_import(call->arena, arrow, schema, err));
    int32_t last_id = 0;
    lch_field_assign_ids(schema, &last_id);
    *out = (lch_table_definition){.schema = schema, .location = lch_call_option(call, "location")};
    const char *partition_by = lch_call_option(call, "partition-by");
    if (partition_by)
        LCH_TRY(lch_sql_parse_spec(call->arena, schema, partition_by, &out->spec, err));
    return lch_options_from_pairs(call->arena, properties, &out->properties, err);
}

static lochan_status create_table(lch_call *call, const char *name,
                                  const struct ArrowSchema *schema, const char *const *options,
                                  const char *const *properties, lochan_table **out,
                                  lochan_error *err) {
    lch_address address;
    const char *format;
    lch_table_definition definition;
    lch_table *staged;
    lochan_table *handle;
    LCH_TRY(lch_call_options(call, options, "format partition-by order-by location", err));
    LCH_TRY(lch_call_address(call, name, &address, &format, err));
    LCH_TRY(read_definition(call, schema, properties, &definition, err));
    LCH_TRY(lch_table_define(call->ctx, call->arena, &call->catalog->session, &address, format,
                             &definition, &staged, err));
    LCH_TRY(new_handle(call, &handle, err));
    LCH_TRY(lch_transact(call->ctx, staged, false, set_order,
                         (void *)lch_call_option(call, "order-by"), &handle->current, err));
    give_handle(handle, out);
    return LOCHAN_OK;
}

lochan_status lochan_table_create(lochan_catalog *catalog, const char *name,
                                  const struct ArrowSchema *schema, const char *const *options,
                                  const char *const *properties, lochan_table **out,
                                  lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = create_table(&call, name, schema, options, properties, out, call.err);
    return lch_call_end(&call);
}

static lochan_status open_path(lch_call *call, const char *path, lch_table **out,
                               lochan_error *err) {
    lch_relation relation;
    lochan_status status = lch_session_open_path(call->ctx, call->arena, &call->catalog->session,
                                                 path, &relation, err);
    LCH_TRY(status == LOCHAN_NO_SUCH_FILE ? LOCHAN_NO_SUCH_TABLE : status);
    if (!relation.table)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s is a text file, not a table; query it with SQL, or load it", path);
    *out = relation.table;
    return LOCHAN_OK;
}

static lochan_status open_table(lch_call *call, const char *name, const char *const *options,
                                lochan_table **out, lochan_error *err) {
    lch_address address;
    const char *format;
    lch_table *table;
    LCH_TRY(lch_call_options(call, options, "format", err));
    LCH_TRY(lch_call_address(call, name, &address, &format, err));
    LCH_TRY(address.path && !format
                ? open_path(call, address.path, &table, err)
                : lch_session_open(call->ctx, call->arena, &call->catalog->session, &address,
                                   format, &table, err));
    return give_handle_at(call, table, out, err);
}

lochan_status lochan_table_open(lochan_catalog *catalog, const char *name,
                                const char *const *options, lochan_table **out,
                                lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = open_table(&call, name, options, out, call.err);
    return lch_call_end(&call);
}

static lochan_status copy_handle(lch_call *call, lochan_table *handle, lochan_table **out,
                                 lochan_error *err) {
    lch_table *table;
    LCH_TRY(lch_call_table(call, handle, &table, err));
    return give_handle_at(call, table, out, err);
}

lochan_status lochan_table_copy(lochan_table *table, lochan_table **out, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = copy_handle(&call, table, out, call.err);
    return lch_call_end(&call);
}

/* Reads the table first, so that a name is never given to what cannot be opened. */
static lochan_status find_entry(lch_call *call, const char *location, lch_catalog_entry *out,
                                lochan_error *err) {
    lch_table *table;
    LCH_TRY(lch_session_open(call->ctx, call->arena, &call->catalog->session,
                             &(lch_address){.path = location}, NULL, &table, err));
    if (table->format->listed_by_folder) {
        *out = (lch_catalog_entry){table->format->name,
                                   .folder = lch_path_normal(call->arena, table->location)};
        return LCH_GOT(out->folder);
    }
    const char *given = lch_path_normal(call->arena, location);
    const char *found = lch_path_normal(call->arena, table->metadata_location);
    LCH_NEED(given && found);
    bool keep_spelling = strcmp(given, found) == 0 && lch_path_local(location)[0] == '/';
    *out = (lch_catalog_entry){table->format->name, keep_spelling ? location : found};
    return LOCHAN_OK;
}

static lochan_status register_table(lch_call *call, const char *name, const char *location,
                                    lochan_table **out, lochan_error *err) {
    lch_address address;
    const char *format;
    lch_catalog_entry entry;
    LCH_TRY(lch_call_address(call, name, &address, &format, err));
    if (address.path)
        return lch_fail(err, LOCHAN_INVALID, "register a table under a name, not the path %s",
                        address.path);
    LCH_TRY(find_entry(call, location, &entry, err));
    LCH_TRY(lch_catalog_register(call->ctx, address.catalog, address.namespace, address.name,
                                 &entry, err));
    if (!out)
        return LOCHAN_OK;
    return lch_error_at(err, open_table(call, name, NULL, out, err),
                        "%s was registered, but did not open", name);
}

lochan_status lochan_table_register(lochan_catalog *catalog, const char *name, const char *location,
                                    lochan_table **out, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = register_table(&call, name, location, out, call.err);
    return lch_call_end(&call);
}

static lochan_status rename_table(lch_call *call, const char *name, const char *new_name,
                                  lochan_error *err) {
    lch_address from, to;
    const char *format;
    LCH_TRY(lch_call_address(call, name, &from, &format, err));
    LCH_TRY(lch_call_address(call, new_name, &to, &format, err));
    return lch_table_rename(call->ctx, &from, &to, err);
}

lochan_status lochan_table_rename(lochan_catalog *catalog, const char *name, const char *new_name,
                                  lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = rename_table(&call, name, new_name, call.err);
    return lch_call_end(&call);
}

static lochan_status drop_table(lch_call *call, const char *name, bool purge, lochan_error *err) {
    lch_address address;
    const char *format;
    LCH_TRY(lch_call_address(call, name, &address, &format, err));
    return lch_table_drop(call->ctx, &call->catalog->session, &address, format, purge, err);
}

lochan_status lochan_table_drop(lochan_catalog *catalog, const char *name, bool purge,
                                lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = drop_table(&call, name, purge, call.err);
    return lch_call_end(&call);
}

static lochan_status refresh(lch_call *call, lochan_table *handle, lochan_error *err) {
    lch_table *table, *newest;
    LCH_TRY(lch_call_table(call, handle, &table, err));
    if (!table->format->load) /* plain files have no later version */
        return LOCHAN_OK;
    LCH_TRY(table->format->load(call->ctx, &table->address, table, &newest, err));
    lch_table_handle_move(handle, table, newest);
    return LOCHAN_OK;
}

lochan_status lochan_table_refresh(lochan_table *table, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = refresh(&call, table, call.err);
    return lch_call_end(&call);
}
