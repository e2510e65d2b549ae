/* The calls of storage.h, for paths on S3. */
#pragma once

#include "storage/storage.h"

/* list.c */

#define LCH_S3_PAGE_KEYS 1000

typedef struct {
    lch_file_info *files; /* a path is what follows the prefix; a folder's ends in a slash */
    size_t count;
    bool truncated;
    bool denied; /* set with the failure */
} lch_s3_listing;

/* The keys that start with `prefix`, in the order of their bytes: all of them if `limit` is 0, else
 * one page of at most that many. */
lochan_status lch_s3_list_keys(lch_context *ctx, lch_arena *arena, const char *prefix,
                               bool recursive, int limit, lch_s3_listing *out, lochan_error *err);
char *lch_s3_folder_prefix(lch_arena *arena, const char *folder); /* ends in one slash */

/* Whether it is an empty object that stands for a folder. */
bool lch_s3_is_marker(const lch_file_info *entry);

lochan_status lch_s3_stat(lch_context *ctx, const char *path, lch_file_info *out,
                          lochan_error *err);
/* These two leave the sorting to the caller. */
lochan_status lch_s3_list(lch_context *ctx, lch_arena *arena, const char *folder, bool recursive,
                          lch_file_info **out, size_t *count, lochan_error *err);
lochan_status lch_s3_match(lch_context *ctx, lch_arena *arena, const char *pattern,
                           lch_file_info **out, size_t *count, lochan_error *err);

/* glance.c. Without a glance, or if it cannot tell, these set `*answered` to false. */

lochan_status lch_glance_stat(lch_context *ctx, const char *normal_path, lch_file_info *out,
                              bool *answered, lochan_error *err);
lochan_status lch_glance_list(lch_context *ctx, const char *prefix, lch_s3_listing *out,
                              bool *answered, lochan_error *err);

/* object.c */

lochan_status lch_s3_read(lch_context *ctx, lch_arena *arena, const char *path, lch_span *out,
                          lochan_error *err);
lochan_status lch_s3_write(lch_context *ctx, const char *path, lch_span content, lochan_error *err);
lochan_status lch_s3_make_folder(lch_context *ctx, const char *path, lochan_error *err);
lochan_status lch_s3_remove(lch_context *ctx, const char *path, lochan_error *err);
lochan_status lch_s3_remove_folder(lch_context *ctx, const char *path, lochan_error *err);
lochan_status lch_s3_remove_all(lch_context *ctx, const char *const *paths, size_t count,
                                lochan_error *err);
/* With `markers_only`, only the empty objects that stand for folders. */
lochan_status lch_s3_remove_tree(lch_context *ctx, const char *folder, bool markers_only,
                                 lochan_error *err);

/* conditional.c: `expected` is NULL to publish, and else the content to swap out. */

lochan_status lch_s3_write_if(lch_context *ctx, const char *path, const lch_span *expected,
                              lch_span content, lochan_error *err);

/* download.c. Close a download, and an upload, even if opening it fails. */

typedef struct lch_download lch_download;
lochan_status lch_download_open(lch_context *ctx, const char *path, size_t tail_size,
                                lch_download **out, int64_t *size, lochan_error *err);
lochan_status lch_download_expect(lch_download *self, lch_byte_range *ranges, size_t count,
                                  lochan_error *err);
size_t lch_download_expected(lch_download *self, int64_t offset, size_t size);
lochan_status lch_download_read(lch_download *self, int64_t offset, size_t size, char *out,
                                lochan_error *err);
void lch_download_forget(lch_download *self, lch_byte_range range);
void lch_download_close(lch_download *self); /* accepts NULL */

/* upload.c */

typedef struct lch_upload lch_upload;
lochan_status lch_upload_open(lch_context *ctx, const char *path, lch_upload **out,
                              lochan_error *err);
lochan_status lch_upload_write(lch_upload *self, lch_span bytes, lochan_error *err);
lochan_status lch_upload_finish(lch_upload *self, lochan_error *err);
void lch_upload_close(lch_upload *self); /* aborts it unless it was finished; accepts NULL */
