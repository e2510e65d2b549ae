/* All I/O. A path is a local path, a file: URI, or s3://bucket/key, also spelled s3a: or s3n:,
 * whose key is taken as it is. Any other scheme is refused by name.
 *
 * On S3 each call is a round trip or more, so make few, and independent ones in lch_parallel_io. A
 * folder exists there while it holds a file or a marker, times may have whole seconds, a file
 * appears whole and durable when it is finished, and nothing can be renamed. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "base/map.h"

/* The local path that a location names: "file:///a", "file:/a" and "/a" give "/a". Borrowed. */
const char *lch_path_local(const char *location);
size_t lch_path_scheme(const char *location);  /* the length of "s3" in "s3://a", or 0 */
bool lch_path_is_remote(const char *location); /* on S3 */
const char *lch_path_name(const char *path);   /* what follows the last slash */
const char *lch_path_key(const char *path);    /* on S3, what follows the bucket and its slash */
/* These give NULL when memory runs out. */
char *lch_path_join(lch_arena *arena, const char *folder, const char *name);
char *lch_path_parent(lch_arena *arena, const char *path);
char *lch_path_temporary(lch_arena *arena, const char *path); /* hidden and unique, beside it */
/* Absolute, without a file: scheme, ".", ".." or repeated slashes. Links are not followed.
 * On S3, with the scheme s3: and no slash at the end. */
char *lch_path_normal(lch_arena *arena, const char *location);
bool lch_path_inside(const char *normal_folder, const char *normal_path);

typedef struct {
    const char *path;
    bool exists, is_folder;
    int64_t size, modified_ms;
} lch_file_info;

/* A missing file is no failure here; elsewhere it is LOCHAN_NO_SUCH_FILE. */
lochan_status lch_storage_stat(lch_context *ctx, const char *path, lch_file_info *out,
                               lochan_error *err);

/* Lists a folder sorted by path, each path being `folder`/name. A missing folder is empty. A
 * recursive listing has files only, and follows no link to a folder. */
lochan_status lch_storage_list(lch_context *ctx, lch_arena *arena, const char *folder,
                               bool recursive, lch_file_info **out, size_t *count,
                               lochan_error *err);

/* Between these two, this thread's questions about S3 are answered from one listing per folder,
 * so nothing may be written meanwhile. Listing a folder a second time asks the store again. One
 * within another shares its listings. */
typedef struct lch_glance {
    lch_context *ctx;
    struct lch_glance *outer;
    lch_arena arena;
    lch_map folders;
} lch_glance;
void lch_glance_begin(lch_context *ctx, lch_glance *glance);
void lch_glance_end(lch_glance *glance);

/* The file that `pattern` names, or else the files that match it as a glob. Fails if none do. */
lochan_status lch_storage_glob(lch_context *ctx, lch_arena *arena, const char *pattern,
                               lch_file_info **out, size_t *count, lochan_error *err);

/* Reads a whole file. A NUL and LCH_PADDING spare bytes follow the content. */
lochan_status lch_storage_read(lch_context *ctx, lch_arena *arena, const char *path, lch_span *out,
                               lochan_error *err);

/* The same for a file that is parsed as one document. Refuses 2 GB or more before reading it. */
lochan_status lch_storage_read_document(lch_context *ctx, lch_arena *arena, const char *path,
                                        lch_span *out, lochan_error *err);

/* Writes a new file and the folders above it. It is not durable before lch_storage_sync. */
lochan_status lch_storage_write(lch_context *ctx, const char *path, lch_span content,
                                lochan_error *err);

/* Makes the files durable together, and their names in each folder up to `root`. With a NULL
 * root, as for a new table, that is every folder above them. */
lochan_status lch_storage_sync(lch_context *ctx, const char *root, const char *const *paths,
                               size_t count, lochan_error *err);

/* Makes a whole file appear atomically and durably where none is. LOCHAN_CONFLICT: one was there.
 * LOCHAN_COMMIT_UNKNOWN: it may have appeared, or may not be durable. After any other failure it
 * did not. After a lost reply, a file with the same content counts as ours. */
lochan_status lch_storage_publish(lch_context *ctx, const char *path, lch_span content,
                                  lochan_error *err);

/* The same, on a disk only and into a folder that exists, for a file that was written as `draft`.
 * That name goes in any case. LOCHAN_NO_SUCH_FILE: someone removed it first. */
lochan_status lch_storage_publish_draft(lch_context *ctx, const char *draft, const char *path,
                                        lochan_error *err);

/* Atomically replaces a small file if its content is still `expected`, as for a lock, which
 * lch_storage_publish creates. LOCHAN_CONFLICT: it differs or is gone. LOCHAN_COMMIT_UNKNOWN: it
 * may have been replaced. No content should ever be used twice. */
lochan_status lch_storage_swap(lch_context *ctx, const char *path, lch_span expected,
                               lch_span content, lochan_error *err);

/* Atomically replaces a hint that readers can do without, so it is not synced. */
lochan_status lch_storage_replace(lch_context *ctx, const char *path, lch_span content,
                                  lochan_error *err);

lochan_status lch_storage_make_folder(lch_context *ctx, const char *path, lochan_error *err);
lochan_status lch_storage_rename(lch_context *ctx, const char *from, const char *to,
                                 lochan_error *err);

/* Removing what is missing succeeds. */
lochan_status lch_storage_remove(lch_context *ctx, const char *path, lochan_error *err);
lochan_status lch_storage_remove_all(lch_context *ctx, const char *const *paths, size_t count,
                                     lochan_error *err); /* many files, in batches or in parallel */
/* Fails on a disk unless it is empty. On S3 its marker goes, and its files stay. */
lochan_status lch_storage_remove_folder(lch_context *ctx, const char *folder, lochan_error *err);
lochan_status lch_storage_remove_tree(lch_context *ctx, const char *folder, lochan_error *err);

/* Removes the folders that are empty now that these sorted files are gone, up to `root` itself. */
lochan_status lch_storage_prune(lch_context *ctx, const char *root, const char *const *paths,
                                size_t count, lochan_error *err);

typedef struct {
    int64_t offset, size;
} lch_byte_range;

/* A file to read from, by any number of threads. */
typedef struct lch_input lch_input;
lochan_status lch_input_open(lch_context *ctx, const char *path, lch_input **out,
                             lochan_error *err);
/* On S3, opening is one request, which also fetches the end of the file: here `tail_size` bytes. */
lochan_status lch_input_open_tail(lch_context *ctx, const char *path, size_t tail_size,
                                  lch_input **out, lochan_error *err);
int64_t lch_input_size(const lch_input *input);
/* A range outside the file is LOCHAN_CORRUPT. */
lochan_status lch_input_read(lch_input *input, int64_t offset, size_t size, void *out,
                             lochan_error *err);
void lch_input_close(lch_input *input);

/* Tells, once and before threads share the input, which ranges will be read, and may reorder them.
 * On S3 they are merged where they lie close, and fetched in parallel ahead of the reads. Each is
 * kept until it has been read once, or forgotten. On a disk these calls do nothing. */
lochan_status lch_input_expect(lch_input *input, lch_byte_range *ranges, size_t count,
                               lochan_error *err);
void lch_input_forget(lch_input *input, lch_byte_range range);
/* `size`, cut short at the end of the expected range that holds `offset`: how far to read ahead. */
size_t lch_input_expected(lch_input *input, int64_t offset, size_t size);
int64_t lch_input_allowance(const lch_context *ctx); /* the most that one input fetches ahead */

/* A file being written from front to back. Thousands may be open: none holds a descriptor. */
typedef struct lch_output lch_output;
/* A new file, as lch_storage_write makes. */
lochan_status lch_output_create(lch_context *ctx, const char *path, lch_output **out,
                                lochan_error *err);
/* A file that takes the place of `path` when it is finished, whole or not at all. */
lochan_status lch_output_replace(lch_context *ctx, const char *path, lch_output **out,
                                 lochan_error *err);
/* Writes to a descriptor that the caller owns, such as standard output. */
lochan_status lch_output_borrow(int descriptor, lch_output **out, lochan_error *err);
/* Appends to a buffer that the caller owns. */
lochan_status lch_output_to_buffer(lch_buffer *buffer, lch_output **out, lochan_error *err);
lochan_status lch_output_write(lch_output *output, const lch_span *parts, size_t count,
                               lochan_error *err);
int64_t lch_output_size(const lch_output *output);
lochan_status lch_output_finish(lch_output *output, lochan_error *err);
void lch_output_close(lch_output *output); /* removes a file that was not finished */

/* A nameless file in $TMPDIR for what does not fit in memory. Any thread may use it. */
typedef struct lch_scratch lch_scratch;
lochan_status lch_scratch_open(lch_scratch **out, lochan_error *err);
lochan_status lch_scratch_write(lch_scratch *scratch, lch_span bytes, int64_t *offset,
                                lochan_error *err);
lochan_status lch_scratch_read(lch_scratch *scratch, int64_t offset, size_t size, void *out,
                               lochan_error *err);
void lch_scratch_discard(lch_scratch *scratch, lch_byte_range range); /* frees its disk space */
void lch_scratch_close(lch_scratch *scratch);

/* The test seam: when set, it runs before each system call, which fails with the errno it
 * returns unless that is 0. `target` is the new name of a link or a rename, else NULL. */
typedef enum {
    LCH_IO_OPEN,
    LCH_IO_READ,
    LCH_IO_LIST,
    LCH_IO_STAT,
    LCH_IO_MAKE_FOLDER,
    LCH_IO_CREATE,
    LCH_IO_WRITE,
    LCH_IO_SYNC,
    LCH_IO_LINK,
    LCH_IO_RENAME,
    LCH_IO_REMOVE
} lch_io_call;
extern int (*lch_io_hook)(lch_io_call call, const char *path, const char *target);
