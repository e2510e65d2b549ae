#include "engine/define.h"

#include "catalog/rest.h"
#include "engine/maintain.h"
#include "engine/rules.h"
#include "engine/storable.h"
#include "storage/storage.h"
#include "table/sharing.h"

/* The field of `numbered` that stands where the field `id` does in `given`. */
static lochan_status find_source(const lch_field *given, const lch_field *numbered, int32_t id,
                                 lch_transform transform, const lch_field **out,
                                 lochan_error *err) {
    lch_field_path path;
    if (id == LCH_NO_ID || !lch_field_locate(given, id, &path))
        return lch_fail(err, LOCHAN_INVALID, "no column has the id %d, outside of arrays and maps",
                        (int)id);
    *out = numbered;
    for (size_t i = 0; i < path.depth; i++)
        *out = &(*out)->children[path.steps[i]];
    return lch_error_at(err, lch_transform_check(transform, (*out)->type, err), "column %s",
                        (*out)->name);
}

static bool is_by_time(lch_transform transform) {
    return transform.kind >= LCH_YEAR && transform.kind <= LCH_HOUR;
}

static bool is_redundant(const lch_partition_field *a, const lch_partition_field *b) {
    bool same = a->transform.kind == b->transform.kind && a->transform.width == b->transform.width;
    return a->source_id == b->source_id && a->transform.kind != LCH_VOID &&
           (same || (is_by_time(a->transform) && is_by_time(b->transform)));
}

static lochan_status prepare_spec(lch_arena *arena, const lch_table_definition *given,
                                  lch_table_definition *out, lochan_error *err) {
    if (given->spec.count > LCH_MAX_PARTITION_FIELDS)
        return lch_fail(err, LOCHAN_INVALID, "a table can have at most %d partition fields",
                        LCH_MAX_PARTITION_FIELDS);
    LCH_NEW(arena, out->spec.fields, given->spec.count);
    for (size_t i = 0; i < given->spec.count; i++) {
        lch_partition_field *field = &out->spec.fields[i];
        const lch_field *source;
        *field = given->spec.fields[i];
        LCH_TRY(find_source(given->schema, out->schema, field->source_id, field->transform, &source,
                            err));
        field->id = LCH_NO_ID;
        field->source_id = source->id;
        field->type = lch_transform_result(field->transform, source->type);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (is_redundant(&out->spec.fields[earlier], field))
                return lch_fail(err, LOCHAN_INVALID,
                                "two partition fields of column %s are redundant: keep the finer "
                                "one",
                                source->name);
    }
    return LOCHAN_OK;
}

static lochan_status prepare_order(lch_arena *arena, const lch_table_definition *given,
                                   lch_table_definition *out, lochan_error *err) {
    LCH_NEW(arena, out->sort_order.fields, given->sort_order.count);
    for (size_t i = 0; i < given->sort_order.count; i++) {
        lch_sort_field *field = &out->sort_order.fields[i];
        const lch_field *source;
        *field = given->sort_order.fields[i];
        LCH_TRY(find_source(given->schema, out->schema, field->source_id, field->transform, &source,
                            err));
        field->source_id = source->id;
    }
    return LOCHAN_OK;
}

lochan_status lch_definition_prepare(lch_arena *arena, const lch_format *format,
                                     const lch_table_definition *definition,
                                     lch_table_definition *out, lochan_error *err) {
    lch_table_definition given = *definition;
    if (!given.schema->child_count)
        return lch_fail(err, LOCHAN_INVALID, "a table needs at least one column");
    lch_field *schema;
    LCH_TRY(lch_schema_for_format(arena, format, given.schema, 0, &schema, err));
    if (format->has_rules)
        LCH_TRY(lch_prepare_generated(arena, schema, err));
    *out = given;
    out->schema = schema;
    LCH_TRY(lch_error_at(err, prepare_spec(arena, &given, out, err), "the partitioning"));
    return lch_error_at(err, prepare_order(arena, &given, out, err), "the sort order");
}

static lochan_status need_free_path(lch_context *ctx, lch_arena *arena, const lch_session *session,
                                    const lch_address *address, lochan_error *err) {
    lch_table *table;
    lochan_status status = lch_session_open(ctx, arena, session, address, NULL, &table, err);
    if (status == LOCHAN_OK)
        return lch_fail(err, LOCHAN_TABLE_EXISTS, "a table already exists at %s", address->path);
    return status == LOCHAN_NO_SUCH_TABLE ? LOCHAN_OK : status;
}

static lochan_status need_free_name(lch_context *ctx, lch_arena *arena, const lch_address *address,
                                    lochan_error *err) {
    bool has_namespace = lch_catalog_is_directory(address->catalog);
    if (!has_namespace)
        LCH_TRY(lch_catalog_has_namespace(ctx, address->catalog, address->namespace, &has_namespace,
                                          err));
    if (!has_namespace)
        return lch_fail(err, LOCHAN_NO_SUCH_NAMESPACE,
                        "namespace %s does not exist: make it with CREATE NAMESPACE",
                        address->namespace);
    lch_catalog_entry entry;
    lochan_status status = lch_catalog_lookup(ctx, arena, address->catalog, address->namespace,
                                              address->name, &entry, err);
    if (status == LOCHAN_OK)
        return lch_fail(err, LOCHAN_TABLE_EXISTS,
                        "table %s.%s already exists: drop it, or use CREATE OR REPLACE TABLE",
                        address->namespace, address->name);
    return status == LOCHAN_NO_SUCH_TABLE || status == LOCHAN_NO_SUCH_NAMESPACE ? LOCHAN_OK
                                                                                : status;
}

lochan_status lch_table_define(lch_context *ctx, lch_arena *arena, const lch_session *session,
                               const lch_address *address, const char *format,
                               const lch_table_definition *definition, lch_table **out,
                               lochan_error *err) {
    const lch_format *chosen;
    lch_table_definition prepared;
    LCH_TRY(lch_session_format(session, format, &chosen, err));
    if (!address->path)
        LCH_TRY(lch_catalog_check_format(address->catalog, chosen->name, err));
    if (address->path && definition->location)
        return lch_fail(err, LOCHAN_INVALID, "a table that is named by its path takes no location");
    LCH_TRY(address->path ? need_free_path(ctx, arena, session, address, err)
                          : need_free_name(ctx, arena, address, err));
    LCH_TRY(lch_definition_prepare(arena, chosen, definition, &prepared, err));
    LCH_TRY(chosen->create(ctx, address, &prepared, out, err));
    return lch_table_defer(arena, *out, err);
}

lochan_status lch_namespace_ensure(lch_context *ctx, const lch_address *address, bool *made,
                                   lochan_error *err) {
    bool found = true;
    *made = false;
    if (!address->path)
        LCH_TRY(lch_catalog_has_namespace(ctx, address->catalog, address->namespace, &found, err));
    if (found)
        return LOCHAN_OK;
    lochan_status status =
        lch_catalog_create_namespace(ctx, address->catalog, address->namespace, NULL, err);
    *made = status == LOCHAN_OK;
    return status == LOCHAN_NAMESPACE_EXISTS ? LOCHAN_OK : status;
}

void lch_namespace_withdraw(lch_context *ctx, const lch_address *address, lochan_status outcome) {
    lochan_error not_empty;
    if (outcome != LOCHAN_OK && outcome != LOCHAN_COMMIT_UNKNOWN)
        lch_catalog_drop_namespace(ctx, address->catalog, address->namespace, &not_empty);
}

/* A directory catalog drops a table by removing its folder, where shared files must stay. */
static lochan_status drop_if_sharing(lch_context *ctx, lch_arena *arena, const lch_session *session,
                                     const lch_address *address, bool *dropped, lochan_error *err) {
    lch_catalog_entry entry;
    LCH_TRY(lch_catalog_lookup(ctx, arena, address->catalog, address->namespace, address->name,
                               &entry, err));
    LCH_TRY(lch_sharing_has_source(ctx, entry.folder, NULL, dropped, err));
    if (!*dropped)
        return LOCHAN_OK;
    lch_table *table;
    lch_sharing sharing;
    lch_write_policy policy;
    LCH_TRY(lch_session_open(ctx, arena, session, address, NULL, &table, err));
    LCH_TRY(lch_sharing_of(ctx, table, &sharing, err));
    LCH_TRY(table->format->write_policy(table, &policy, err));
    if (sharing.lends && !sharing.borrows && !policy.owns_files)
        return lch_fail(err, LOCHAN_INVALID,
                        "cannot drop %s: another table needs files in its folder, and its "
                        "properties forbid removing the others; set gc.enabled to true",
                        table->label);
    LCH_TRY(lch_purge(ctx, table, err));
    return sharing.lends ? LOCHAN_OK : lch_storage_remove_tree(ctx, entry.folder, err);
}

/* A REST catalog's server removes the files itself, but knows nothing of those that are shared. */
static lochan_status purge_on_server(lch_context *ctx, const lch_table *table, bool *dropped,
                                     lochan_error *err) {
    const lch_address *address = &table->address;
    lch_sharing sharing;
    lch_write_policy policy;
    LCH_TRY(lch_sharing_of(ctx, table, &sharing, err));
    LCH_TRY(table->format->write_policy(table, &policy, err));
    *dropped = policy.owns_files && !sharing.lends && !sharing.borrows;
    lch_rest_name name = {address->catalog, address->namespace, address->name};
    return *dropped ? lch_rest_purge(ctx, &name, err) : LOCHAN_OK;
}

lochan_status lch_table_drop(lch_context *ctx, const lch_session *session,
                             const lch_address *address, const char *format, bool purge,
                             lochan_error *err) {
    lch_arena arena = {0};
    lch_table *table = NULL;
    lochan_status status = LOCHAN_OK;
    bool dropped = false;
    if (!address->path && lch_catalog_is_directory(address->catalog))
        LCH_CHECK(drop_if_sharing(ctx, &arena, session, address, &dropped, err));
    if (dropped)
        goto done;
    if (purge || address->path)
        LCH_CHECK(lch_session_open(ctx, &arena, session, address, address->path ? format : NULL,
                                   &table, err));
    if (address->path && !purge)
        LCH_CHECK(lch_fail(err, LOCHAN_INVALID,
                           "%s is in no catalog, so dropping it removes its files: add PURGE",
                           table->label));
    if (purge && table->can.read_only && (address->path || !table->format->reachable_files))
        LCH_CHECK(lch_fail(err, LOCHAN_INVALID, "cannot drop %s: %s", table->label,
                           table->can.read_only));
    if (purge && lch_catalog_is_rest(address->catalog))
        LCH_CHECK(purge_on_server(ctx, table, &dropped, err));
    if (dropped)
        goto done;
    if (!address->path)
        LCH_CHECK(lch_catalog_drop(ctx, address->catalog, address->namespace, address->name, err));
    /* A directory catalog has removed the folder already. */
    if (purge && (address->path || !lch_catalog_is_directory(address->catalog)))
        status = lch_purge(ctx, table, err);
done:
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_table_rename(lch_context *ctx, const lch_address *from, const lch_address *to,
                               lochan_error *err) {
    if (from->path || to->path)
        return lch_fail(err, LOCHAN_INVALID,
                        "only a name in a catalog can be renamed, and only to another such name");
    return lch_catalog_rename(ctx, from->catalog, from->namespace, from->name, to->namespace,
                              to->name, err);
}
