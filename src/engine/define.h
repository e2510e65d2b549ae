/* Creating, renaming and dropping tables. */
#pragma once

#include "engine/session.h"
#include "engine/transaction.h"

/* A staged table, which `arena` owns. Committing a transaction begun on it creates it, with
 * whatever that transaction staged. `format` is NULL for the default.
 *
 * The schema may have any types and ids: it is converted and numbered afresh. Source ids in the
 * spec and the sort order are those of the schema as given, and a partition field's type is worked
 * out here. Fails with LOCHAN_NO_SUCH_NAMESPACE or LOCHAN_TABLE_EXISTS. */
lochan_status lch_table_define(lch_context *ctx, lch_arena *arena, const lch_session *session,
                               const lch_address *address, const char *format,
                               const lch_table_definition *definition, lch_table **out,
                               lochan_error *err);

/* Creates the namespace of a table that is about to be, if it is missing. If `made` is set, pass
 * the outcome to lch_namespace_withdraw, which leaves no empty namespace after a failure. */
lochan_status lch_namespace_ensure(lch_context *ctx, const lch_address *address, bool *made,
                                   lochan_error *err);
void lch_namespace_withdraw(lch_context *ctx, const lch_address *address, lochan_status outcome);

/* The definition as `format` and lch_replace_table take it: converted, numbered and checked. */
lochan_status lch_definition_prepare(lch_arena *arena, const lch_format *format,
                                     const lch_table_definition *definition,
                                     lch_table_definition *out, lochan_error *err);

/* Takes a table out of its catalog; `purge` also removes its files. A table that is only a folder
 * needs `purge`. `format` is NULL to detect it. */
lochan_status lch_table_drop(lch_context *ctx, const lch_session *session,
                             const lch_address *address, const char *format, bool purge,
                             lochan_error *err);

/* Both names are in one catalog. The files stay where they are. */
lochan_status lch_table_rename(lch_context *ctx, const lch_address *from, const lch_address *to,
                               lochan_error *err);
