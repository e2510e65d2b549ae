/* Writing another format's metadata over a table's data files, with no copy. */
#ifndef LOCHAN_CONVERT_H
#define LOCHAN_CONVERT_H

#include <lochan/catalog.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a table in the format `to`, "iceberg" or "delta", with the current rows of `table`. The two
 * share those files, and do not follow each other's later writes. Options:
 *
 *   as      the new table's name or path. By default it lies in the folder of `table`
 *   format  of `table`, for a folder that holds two
 *
 * `summary` may be NULL, and gets a line that says what was done, for lochan_free. */
LOCHAN_API lochan_status lochan_convert(lochan_catalog *catalog, const char *table, const char *to,
                                        const char *const *options, char **summary,
                                        lochan_error *error);

#ifdef __cplusplus
}
#endif
#endif
