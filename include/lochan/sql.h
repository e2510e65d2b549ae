/* SQL. Each statement commits on its own. USE lasts as long as the catalog's handle, and also
 * applies to the table names that other calls take. */
#ifndef LOCHAN_SQL_H
#define LOCHAN_SQL_H

#include <lochan/arrow.h>
#include <lochan/catalog.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs statements separated by semicolons, and stops at the first failure. `rows` may be NULL. It
 * gets the result of the last statement, for the caller to release; its `release` is NULL if that
 * was no query. */
LOCHAN_API lochan_status lochan_sql(lochan_catalog *catalog, const char *text,
                                    struct ArrowArrayStream *rows, lochan_error *error);

/* The same, one statement at a time. */
typedef struct lochan_script lochan_script;

/* Copies the text. A syntax error anywhere in it fails here, before anything has run. */
LOCHAN_API lochan_status lochan_script_new(lochan_catalog *catalog, const char *text,
                                           lochan_script **out, lochan_error *error);
LOCHAN_API void lochan_script_free(lochan_script *script);

/* True once every statement has run, or one has failed. */
LOCHAN_API bool lochan_script_finished(const lochan_script *script);

/* Runs the next statement. `rows` is as for lochan_sql. */
LOCHAN_API lochan_status lochan_script_step(lochan_script *script, struct ArrowArrayStream *rows,
                                            lochan_error *error);

/* A line that says what the last step did, or NULL. It lasts until the next step. */
LOCHAN_API const char *lochan_script_summary(const lochan_script *script);

/* For shells: whether the text ends with a semicolon outside quotes and comments, or has no
 * statement; and the keywords, a static list ended by NULL. */
LOCHAN_API bool lochan_sql_is_complete(const char *text);
LOCHAN_API const char *const *lochan_sql_keywords(void);

#ifdef __cplusplus
}
#endif
#endif
