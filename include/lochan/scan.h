/* Reading a table. A scan is fixed at the table's version when it is made, and may be run any
 * number of times. The caller releases each stream that comes back, which may outlive the scan. */
#ifndef LOCHAN_SCAN_H
#define LOCHAN_SCAN_H

#include <lochan/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lochan_scan lochan_scan;

/* Opens no file, so a wrong filter or column is reported when the scan is run. Options:
 *
 *   columns    a SELECT list; all by default
 *   filter     such as "store_id = 'S01' AND ts >= '2026-08-01'"
 *   limit      the most rows to give
 *
 * and at most one of:
 *
 *   version    a snapshot's id, Delta's version number or Hudi's instant
 *   timestamp  ISO 8601, in UTC unless it has an offset: the version that was current then
 *   ref        a tag or a branch */
LOCHAN_API lochan_status lochan_scan_new(lochan_table *table, const char *const *options,
                                         lochan_scan **out, lochan_error *error);
LOCHAN_API void lochan_scan_free(lochan_scan *scan);

/* The rows. No data file is opened until the stream is read, so this also gives their schema. */
LOCHAN_API lochan_status lochan_scan_read(const lochan_scan *scan, struct ArrowArrayStream *out,
                                          lochan_error *error);

LOCHAN_API lochan_status lochan_scan_count(const lochan_scan *scan, int64_t *out,
                                           lochan_error *error);

/* One row for each data file that the scan would read:
 *
 *   file_path, file_format, spec_id, record_count, file_size_in_bytes
 *   partition     a struct with a child for each partition field that the table ever had, named by
 *                 the field's id, and NULL unless the file's spec has it
 *   delete_files  a list of structs: file_path, content (1 for positions, 2 for keys),
 *                 record_count, file_size_in_bytes */
LOCHAN_API lochan_status lochan_scan_files(const lochan_scan *scan, struct ArrowArrayStream *out,
                                           lochan_error *error);

/* What EXPLAIN gives: one row for each partition spec. */
LOCHAN_API lochan_status lochan_scan_explain(const lochan_scan *scan, struct ArrowArrayStream *out,
                                             lochan_error *error);

#ifdef __cplusplus
}
#endif
#endif
