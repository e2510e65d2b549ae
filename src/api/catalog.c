#include "api/arguments.h"

#include "api/give.h"
#include "base/system.h"
#include "catalog/catalog.h"
#include "format/delta/delta.h"
#include "format/hive/hive.h"
#include "format/hudi/hudi.h"
#include "format/iceberg/iceberg.h"
#include "storage/access.h"

/* More than any machine has cores. */
#define MAX_THREADS 1024
/* Below this not even one batch per thread fits. */
#define MIN_MEMORY_LIMIT (1 << 20)

static const lch_format *const formats[] = {&lch_iceberg_format, &lch_delta_format,
                                            &lch_hudi_format, &lch_hive_format};

static lochan_status read_limits(lochan_catalog *catalog, lochan_error *err) {
    int64_t threads;
    LCH_TRY(lch_options_int(&catalog->properties, "threads", lch_available_cores(), &threads, err));
    if (threads < 1 || threads > MAX_THREADS)
        return lch_fail(err, LOCHAN_INVALID, "threads must be from 1 to %d", MAX_THREADS);
    catalog->threads = (int)threads;

    const char *limit = lch_options_get(&catalog->properties, "memory-limit", NULL);
    if (!limit)
        catalog->memory_limit = LCH_MAX(lch_available_memory() / 2, MIN_MEMORY_LIMIT);
    else if (!lch_parse_size(lch_span_of(limit), &catalog->memory_limit) ||
             catalog->memory_limit < MIN_MEMORY_LIMIT)
        return lch_fail(err, LOCHAN_INVALID,
                        "memory-limit must be a size of at least 1MB, such as 512MB, not '%s'",
                        limit);
    return LOCHAN_OK;
}

static lochan_status open_names(lch_call *call, lochan_catalog *catalog, const char *name,
                                lochan_error *err) {
    if (strcmp(lch_options_get(&catalog->properties, "type", ""), "path") == 0)
        return LCH_GOT(catalog->name = lch_arena_string(call->arena, name ? name : "default"));
    lch_catalog *names;
    LCH_TRY(lch_catalog_open(call->ctx, name, &catalog->properties, &names, err));
    lochan_status status = lch_catalog_keep(call->arena, names, err);
    lch_catalog_release(names);
    LCH_TRY(status);
    catalog->session.catalog = names;
    catalog->name = lch_catalog_name(names);
    catalog->properties = *lch_catalog_properties(names);
    return LOCHAN_OK;
}

static lochan_status open_catalog(lch_call *call, const char *name, const char *const *properties,
                                  lochan_catalog **out, lochan_error *err) {
    lochan_catalog *catalog;
    LCH_NEW(call->arena, catalog, 1);
    call->ctx->threads = 1;
    catalog->session = (lch_session){.formats = formats, .format_count = LCH_COUNT(formats)};
    LCH_TRY(lch_options_from_pairs(call->arena, properties, &catalog->properties, err));
    LCH_NEED(call->ctx->access = catalog->access = lch_access_new(call->arena));
    LCH_TRY(open_names(call, catalog, name, err));
    LCH_TRY(read_limits(catalog, err));
    atomic_init(&catalog->references, 1);
    catalog->arena = call->arena;
    call->arena = NULL;
    *out = catalog;
    return LOCHAN_OK;
}

lochan_status lochan_catalog_open(const char *name, const char *const *properties,
                                  lochan_catalog **out, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, NULL, error))
        call.status = open_catalog(&call, name, properties, out, call.err);
    return lch_call_end(&call);
}

lochan_catalog *lch_catalog_handle_retain(lochan_catalog *catalog) {
    atomic_fetch_add(&catalog->references, 1);
    return catalog;
}

void lochan_catalog_free(lochan_catalog *catalog) {
    if (catalog && atomic_fetch_sub(&catalog->references, 1) == 1)
        lch_arena_free(catalog->arena);
}

const char *lochan_catalog_name(const lochan_catalog *catalog) {
    return catalog->name;
}

lochan_status lochan_catalog_properties(const lochan_catalog *catalog, char ***out,
                                        lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, NULL, error))
        call.status = lch_give_pairs(call.arena, &catalog->properties, out, call.err);
    return lch_call_end(&call);
}

void lochan_catalog_observe(lochan_catalog *catalog, lochan_notice_callback *notice,
                            lochan_progress_callback *progress, void *user) {
    catalog->notice = notice;
    catalog->progress = progress;
    catalog->user = user;
}

static bool begin_with_names(lch_call *call, lochan_catalog *catalog, lochan_error *error) {
    if (lch_call_begin(call, catalog, error) && !catalog->session.catalog)
        call->status = lch_fail(call->err, LOCHAN_INVALID,
                                "a catalog of type path has no namespaces; open a sql catalog");
    return call->status == LOCHAN_OK;
}

static lochan_status give_names(lch_call *call, const char *namespace, bool of_tables, char ***out,
                                lochan_error *err) {
    const char **names;
    size_t count;
    LCH_TRY((of_tables ? lch_catalog_list_tables : lch_catalog_list_namespaces)(
        call->ctx, call->arena, call->catalog->session.catalog, namespace, &names, &count, err));
    return lch_give_list(names, count, out, err);
}

lochan_status lochan_namespace_list(lochan_catalog *catalog, const char *parent, char ***out,
                                    lochan_error *error) {
    lch_call call;
    if (begin_with_names(&call, catalog, error))
        call.status = give_names(&call, parent, false, out, call.err);
    return lch_call_end(&call);
}

lochan_status lochan_namespace_tables(lochan_catalog *catalog, const char *name, char ***out,
                                      lochan_error *error) {
    lch_call call;
    if (begin_with_names(&call, catalog, error)) {
        const char *current = call.sql.current_namespace;
        name = name ? name : current ? current : LCH_DEFAULT_NAMESPACE;
        call.status = give_names(&call, name, true, out, call.err);
    }
    return lch_call_end(&call);
}

static lochan_status create_namespace(lch_call *call, const char *name, const char *const *pairs,
                                      lochan_error *err) {
    lch_options properties;
    LCH_TRY(lch_options_from_pairs(call->arena, pairs, &properties, err));
    return lch_catalog_create_namespace(call->ctx, call->catalog->session.catalog, name,
                                        &properties, err);
}

lochan_status lochan_namespace_create(lochan_catalog *catalog, const char *name,
                                      const char *const *properties, lochan_error *error) {
    lch_call call;
    if (begin_with_names(&call, catalog, error))
        call.status = create_namespace(&call, name, properties, call.err);
    return lch_call_end(&call);
}

lochan_status lochan_namespace_drop(lochan_catalog *catalog, const char *name,
                                    lochan_error *error) {
    lch_call call;
    if (begin_with_names(&call, catalog, error))
        call.status =
            lch_catalog_drop_namespace(call.ctx, catalog->session.catalog, name, call.err);
    return lch_call_end(&call);
}

static lochan_status give_properties(lch_call *call, const char *name, char ***out,
                                     lochan_error *err) {
    lch_options properties;
    LCH_TRY(lch_catalog_namespace_properties(call->ctx, call->arena, call->catalog->session.catalog,
                                             name, &properties, err));
    return lch_give_pairs(call->arena, &properties, out, err);
}

lochan_status lochan_namespace_properties(lochan_catalog *catalog, const char *name, char ***out,
                                          lochan_error *error) {
    lch_call call;
    if (begin_with_names(&call, catalog, error))
        call.status = give_properties(&call, name, out, call.err);
    return lch_call_end(&call);
}

static lochan_status alter_namespace(lch_call *call, const char *name, const char *const *pairs,
                                     const char *const *keys, lochan_error *err) {
    lch_options set, unset = {0};
    LCH_TRY(lch_options_from_pairs(call->arena, pairs, &set, err));
    for (; keys && *keys; keys++)
        LCH_TRY(lch_options_set(&unset, call->arena, *keys, "", err));
    return lch_catalog_alter_namespace(call->ctx, call->catalog->session.catalog, name, &set,
                                       &unset, err);
}

lochan_status lochan_namespace_alter(lochan_catalog *catalog, const char *name,
                                     const char *const *set, const char *const *unset,
                                     lochan_error *error) {
    lch_call call;
    if (begin_with_names(&call, catalog, error))
        call.status = alter_namespace(&call, name, set, unset, call.err);
    return lch_call_end(&call);
}
