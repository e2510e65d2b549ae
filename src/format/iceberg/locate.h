/* Where metadata files lie: finding and reading the current one, and naming the next. */
#pragma once

#include "format/iceberg/draft.h"

#define LCH_VERSION_HINT "version-hint.text"

lochan_status lch_iceberg_detect(lch_context *ctx, const char *path, bool *found,
                                 lochan_error *err);
lochan_status lch_iceberg_load(lch_context *ctx, const lch_address *address,
                               const lch_table *previous, lch_table **out, lochan_error *err);
lochan_status lch_iceberg_identify(lch_context *ctx, lch_arena *arena, const char *path,
                                   const char **identity, lochan_error *err);

/* Reads a metadata file, gzipped or not. */
lochan_status lch_metadata_read(lch_context *ctx, lch_arena *arena, const char *path, lch_span *out,
                                lochan_error *err);

/* The N of a file named vN.metadata.json, or -1. */
int64_t lch_directory_version(const char *path);
/* That file in `folder`, under any of its names, or NULL. */
lochan_status lch_directory_find(lch_context *ctx, lch_arena *arena, const char *folder,
                                 int64_t version, const char **out, lochan_error *err);

/* The newest metadata file in `folder` by its name, or NULL. */
lochan_status lch_directory_newest(lch_context *ctx, lch_arena *arena, const char *folder,
                                   const char **out, lochan_error *err);

/* Fails if a catalog has taken a directory table over, and has versions that it does not know. */
lochan_status lch_directory_check_owner(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                        lochan_error *err);

/* NULL when memory runs out. */
const char *lch_next_metadata_path(const lch_draft *draft);
const char *lch_manifest_folder(lch_arena *arena, const lch_table *table);
