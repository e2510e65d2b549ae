/* Lochan reads and writes lakehouse tables. Include this header for all of it.
 *
 * What holds throughout:
 *
 * - A call that can fail returns a status. On failure it fills in `error`, which may be NULL, and
 *   hands out nothing.
 * - Text, lists and schemas that are passed in are only borrowed until the call returns.
 * - A pointer that is returned is borrowed. What comes back through a parameter is the caller's:
 *   free a handle with its own function, text and lists with lochan_free, and an Arrow structure
 *   with its release callback. The free functions accept NULL.
 * - Handles and streams keep what they need alive, so they may be freed in any order.
 * - Text is UTF-8 and ends with NUL. Filters, column lists and clauses are written as in SQL.
 * - Options and properties are keys and values in turn, ended by NULL, as in
 *   (const char *[]){"limit", "10", NULL}. NULL is an empty list. An unknown option is an error.
 * - A stream that is passed in is taken over, whether the call succeeds or fails. It is released
 *   before the call returns or, in a transaction, by the time that is freed.
 * - Catalogs, tables and scans may be shared by threads, and used after a fork. A transaction, a
 *   job, a script or a stream belongs to one thread at a time. */
#ifndef LOCHAN_LOCHAN_H
#define LOCHAN_LOCHAN_H

#include <lochan/arrow.h>
#include <lochan/catalog.h>
#include <lochan/convert.h>
#include <lochan/distribute.h>
#include <lochan/error.h>
#include <lochan/library.h>
#include <lochan/load.h>
#include <lochan/scan.h>
#include <lochan/sql.h>
#include <lochan/stream.h>
#include <lochan/table.h>
#include <lochan/transaction.h>

#endif
