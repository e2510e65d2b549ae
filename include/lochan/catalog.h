/* A catalog names tables, and holds the settings of all work done through it.
 *
 * A namespace is given as it is, with its levels joined by dots. "default" always exists.
 *
 * A list that comes back ends with NULL, and one lochan_free frees it with its strings. Properties
 * are keys and values in turn. */
#ifndef LOCHAN_CATALOG_H
#define LOCHAN_CATALOG_H

#include <lochan/error.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lochan_catalog lochan_catalog;

/* Opens a catalog, and creates nothing until something is written. `name` is NULL for the default
 * one. The properties are laid over those that .pyiceberg.yaml and PYICEBERG_ variables give it:
 *
 *   type          "sql" (the default), "hadoop", "rest", or "path" for no names, only paths
 *   warehouse     the folder for new tables; by default $LOCHAN_WAREHOUSE, else ./warehouse
 *   uri           of a sql catalog, as sqlite:///FILE; by default catalog.db in the warehouse;
 *                 or of a REST catalog's server, which is asked for its settings at once
 *   token         a REST catalog's bearer token; or `credential`, as ID:SECRET, for OAuth2
 *   threads       how many one call may use; by default the cores available
 *   memory-limit  of one call, such as "512MB"; by default half of the memory available
 *
 * With escape-formulas set to "true", CSV output keeps text from being read as a spreadsheet
 * formula. Keys such as s3.endpoint set up storage. Others are kept and do no harm. */
LOCHAN_API lochan_status lochan_catalog_open(const char *name, const char *const *properties,
                                             lochan_catalog **out, lochan_error *error);
LOCHAN_API void lochan_catalog_free(lochan_catalog *catalog);

/* It lasts as long as the catalog. */
LOCHAN_API const char *lochan_catalog_name(const lochan_catalog *catalog);
LOCHAN_API lochan_status lochan_catalog_properties(const lochan_catalog *catalog, char ***out,
                                                   lochan_error *error);

/* Something worth telling the user that is no error. `message` lasts until this returns. */
typedef void lochan_notice_callback(void *user, const char *message);

/* Runs several times a second during a long call, with the rows read so far. Returning true ends
 * the call with LOCHAN_CANCELLED, and nothing is committed. */
typedef bool lochan_progress_callback(void *user, int64_t rows);

/* Sets the callbacks, which may be NULL, for the catalog and all that comes from it. Call it before
 * anything else. They run only on the thread that made a call or reads a stream, so `user` must
 * last as long as the handles and streams do. */
LOCHAN_API void lochan_catalog_observe(lochan_catalog *catalog, lochan_notice_callback *notice,
                                       lochan_progress_callback *progress, void *user);

/* The sorted, full names of the namespaces directly under `parent`, or at the top for NULL. */
LOCHAN_API lochan_status lochan_namespace_list(lochan_catalog *catalog, const char *parent,
                                               char ***out, lochan_error *error);
LOCHAN_API lochan_status lochan_namespace_create(lochan_catalog *catalog, const char *name,
                                                 const char *const *properties,
                                                 lochan_error *error);
/* The namespace must be empty. */
LOCHAN_API lochan_status lochan_namespace_drop(lochan_catalog *catalog, const char *name,
                                               lochan_error *error);
LOCHAN_API lochan_status lochan_namespace_properties(lochan_catalog *catalog, const char *name,
                                                     char ***out, lochan_error *error);
/* Sets and removes properties in one step. `unset` is a list of keys. Either may be NULL. */
LOCHAN_API lochan_status lochan_namespace_alter(lochan_catalog *catalog, const char *name,
                                                const char *const *set, const char *const *unset,
                                                lochan_error *error);
/* The sorted names of its tables, without the namespace. NULL is the one that SQL's USE chose. */
LOCHAN_API lochan_status lochan_namespace_tables(lochan_catalog *catalog, const char *name,
                                                 char ***out, lochan_error *error);

#ifdef __cplusplus
}
#endif
#endif
