/* What the files of the local disk share. */
#pragma once

#include "storage/storage.h"

/* Whether the test seam fails this call. It then sets errno. */
bool lch_io_fails(lch_io_call call, const char *path, const char *target);

/* The error that errno stands for: "cannot <verb> <path>: <reason>". */
lochan_status lch_io_error(const char *verb, const char *path, lochan_error *err);

/* The local path of a location, or an error that names its scheme. */
lochan_status lch_local_path(const char *location, const char **out, lochan_error *err);

/* Creates a file that must not exist, and the folders above it. */
lochan_status lch_local_create(const char *path, int *descriptor, lochan_error *err);

/* `path` only names the file in errors. An offset of -1 writes at the descriptor's own. */
lochan_status lch_local_write(int descriptor, const char *path, int64_t offset, lch_span bytes,
                              lochan_error *err);
lochan_status lch_local_read(int descriptor, const char *path, int64_t offset, size_t size,
                             void *out, lochan_error *err);

/* Hadoop would check a file's new content against the checksum that it kept for the old. */
lochan_status lch_local_drop_checksum(lch_context *ctx, lch_arena *arena, const char *path,
                                      lochan_error *err);

/* Syncs a file or a folder. */
lochan_status lch_local_sync(const char *path, lochan_error *err);
