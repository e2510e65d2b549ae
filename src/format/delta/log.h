/* The files of _delta_log: which there are, which of them make a version, and reading those. */
#pragma once

#include "base/context.h"
#include "format/delta/actions.h"

typedef enum { LCH_DELTA_COMMIT, LCH_DELTA_COMPACTION, LCH_DELTA_CHECKPOINT } lch_delta_log_kind;

typedef struct {
    lch_delta_log_kind kind;
    const char *path;
    int64_t version;       /* the one that it leads to */
    int64_t first_version; /* of the commits that it stands for */
    int64_t part, parts;   /* of a checkpoint; 1 of 1 unless it has several */
    int64_t bytes, modified_ms;
} lch_delta_log_file;

typedef struct {
    const lch_delta_log_file *items; /* by version, then by kind */
    size_t count;
} lch_delta_log_files;

typedef struct {
    const char *folder;
    int64_t newest; /* -1 if there is no version */
    lch_delta_log_files commits, compactions;
    lch_delta_log_files checkpoints; /* the parts of one complete checkpoint per version */
} lch_delta_listing;

lochan_status lch_delta_log_list(lch_context *ctx, lch_arena *arena, const char *folder,
                                 lch_delta_listing *out, lochan_error *err);

/* The version of the newest checkpoint up to `version`, or -1. */
int64_t lch_delta_checkpoint_before(const lch_delta_listing *listing, int64_t version);

/* A file to read, and what it held. */
typedef struct {
    lch_delta_log_file file;
    bool skim; /* it only describes a version: another step has its files */
    lch_delta_actions actions;
} lch_delta_step;

typedef struct {
    lch_delta_step *items; /* by version */
    size_t count;
} lch_delta_steps;

typedef enum {
    LCH_DELTA_NO_HISTORY,
    LCH_DELTA_SINCE_CHECKPOINT,
    LCH_DELTA_WHOLE_HISTORY /* every version that can still be replayed */
} lch_delta_history;

/* The steps from `checkpoint`, which may be -1, to `version`. A gap is LOCHAN_CORRUPT. */
lochan_status lch_delta_log_route(lch_arena *arena, const lch_delta_listing *listing,
                                  int64_t checkpoint, int64_t version, lch_delta_history history,
                                  lch_delta_steps *out, lochan_error *err);

/* Reads the steps in parallel. The files of sidecars join those of their checkpoint, unless
 * `folder`, which is the log's, is NULL. */
lochan_status lch_delta_log_read(lch_context *ctx, lch_arena *arena, const char *folder,
                                 lch_delta_steps steps, lochan_error *err);
