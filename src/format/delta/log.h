/* The files of _delta_log: which there are, and which of them make a version. */
#pragma once

#include "base/context.h"
#include "format/delta/actions.h"
#include "storage/storage.h"

#define LCH_DELTA_SIDECARS "_sidecars"

typedef enum { LCH_DELTA_COMMIT, LCH_DELTA_COMPACTION, LCH_DELTA_CHECKPOINT } lch_delta_log_kind;

typedef struct {
    lch_delta_log_kind kind;
    const char *path;
    int64_t version;       /* the one that it leads to */
    int64_t first_version; /* of the commits that it stands for */
    int64_t part, parts;   /* of a checkpoint; 1 of 1 unless it has several */
    int64_t bytes, modified_ms;
    int64_t earliest_ms; /* of a listed commit: the times of the commits must increase */
} lch_delta_log_file;

/* False for a file that is no part of any version. */
bool lch_delta_log_recognise(const lch_file_info *info, lch_delta_log_file *out);

/* The version that a name in the log starts with, and what follows its dot; else NULL. */
const char *lch_delta_log_version(const char *name, int64_t *out);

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

/* The same from the entries of a listing that is at hand. */
lochan_status lch_delta_log_arrange(lch_arena *arena, const char *folder,
                                    const lch_file_info *entries, size_t entry_count,
                                    lch_delta_listing *out, lochan_error *err);

/* The version of the newest checkpoint up to `version`, or -1. */
int64_t lch_delta_checkpoint_before(const lch_delta_listing *listing, int64_t version);

/* A file to read, and what it held. */
typedef struct {
    lch_delta_log_file file;
    bool skim; /* it only describes a version: another step has its files */
    lch_delta_actions actions;
    uint64_t hash; /* of a JSON file's text */
} lch_delta_step;

typedef struct {
    lch_delta_step *items; /* by version */
    size_t count;
} lch_delta_steps;

/* The steps from `checkpoint`, which may be -1, to `version`. A gap is LOCHAN_CORRUPT. With
 * `describe`, commits that another step stands for are skimmed too. */
lochan_status lch_delta_log_route(lch_arena *arena, const lch_delta_listing *listing,
                                  int64_t checkpoint, int64_t version, bool describe,
                                  lch_delta_steps *out, lochan_error *err);

/* Steps to skim for every version that can still be replayed and leads up to `version`. */
lochan_status lch_delta_log_history(lch_arena *arena, const lch_delta_listing *listing,
                                    int64_t version, lch_delta_steps *out, lochan_error *err);

/* Whether a failure to read the log lies in its files, so that another route may do. */
static inline bool lch_delta_is_fault_of_log(lochan_status status) {
    return status == LOCHAN_CORRUPT || status == LOCHAN_NO_SUCH_FILE ||
           status == LOCHAN_UNSUPPORTED;
}
