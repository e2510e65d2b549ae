#include "format/delta/log_read.h"

#include "base/hash.h"
#include "base/tasks.h"
#include "format/delta/checkpoint_read.h"
#include "format/delta/paths.h"

typedef struct {
    lch_context *ctx;
    const char *folder;
    lch_delta_step *steps;
    lch_arena *arenas; /* one per step */
    size_t count;
} reading;

static lochan_status read_json(lch_context *ctx, lch_arena *arena, lch_delta_step *step,
                               lochan_error *err) {
    lch_arena scratch = {0};
    lch_span text;
    const char *path = step->file.path;
    lochan_status status;
    LCH_CHECK(lch_storage_read(ctx, step->skim ? &scratch : arena, path, &text, err));
    step->hash = lch_hash_bytes(text);
    status = step->skim ? lch_delta_actions_skim(arena, text, &step->actions, err)
                        : lch_delta_actions_parse(arena, (char *)text.data, text.size,
                                                  &step->actions, err);
    status = lch_error_at(err, status, "%s", path);
done:
    lch_arena_free(&scratch);
    return status;
}

static lochan_status read_sidecars(const reading *work, lch_arena *arena,
                                   lch_delta_actions *actions, lochan_error *err) {
    lch_delta_steps sidecars = {.count = actions->sidecar_count};
    const char *folder = lch_path_join(arena, work->folder, LCH_DELTA_SIDECARS);
    LCH_NEED(folder);
    LCH_NEW(arena, sidecars.items, sidecars.count);
    for (size_t i = 0; i < sidecars.count; i++) {
        lch_delta_log_file *file = &sidecars.items[i].file;
        file->kind = LCH_DELTA_CHECKPOINT;
        LCH_NEED(file->path = lch_delta_resolve(arena, folder, actions->sidecars[i]));
    }
    LCH_TRY(lch_delta_log_read(work->ctx, arena, NULL, sidecars, err));
    for (size_t i = 0; i < sidecars.count; i++)
        for (size_t j = 0; j < sidecars.items[i].actions.file_count; j++)
            LCH_PUSH(arena, actions->files, actions->file_count,
                     sidecars.items[i].actions.files[j]);
    return LOCHAN_OK;
}

static lochan_status read_step(void *state, size_t index, lochan_error *err) {
    const reading *work = state;
    lch_delta_step *step = &work->steps[index];
    lch_arena *arena = &work->arenas[index];
    bool is_checkpoint = step->file.kind == LCH_DELTA_CHECKPOINT;
    LCH_TRY(lch_context_check(work->ctx, err));
    if (is_checkpoint && !lch_ends_with(step->file.path, ".json"))
        LCH_TRY(lch_delta_checkpoint_read(work->ctx, arena, step->file.path, step->skim,
                                          &step->actions, err));
    else
        LCH_TRY(read_json(work->ctx, arena, step, err));
    bool follow = is_checkpoint && work->folder && !step->skim && step->actions.sidecar_count;
    return follow ? read_sidecars(work, arena, &step->actions, err) : LOCHAN_OK;
}

/* The last steps come first, since a checkpoint is among them and takes longest. */
static lochan_status read_step_from_end(void *state, size_t index, lochan_error *err) {
    const reading *work = state;
    return read_step(state, work->count - 1 - index, err);
}

lochan_status lch_delta_log_read(lch_context *ctx, lch_arena *arena, const char *folder,
                                 lch_delta_steps steps, lochan_error *err) {
    reading work = {ctx, folder, steps.items, .count = steps.count};
    LCH_NEED(work.arenas = lch_alloc_zeroed(steps.count, sizeof *work.arenas));
    lochan_status status = lch_parallel_for(ctx, steps.count, read_step_from_end, &work, err);
    for (size_t i = 0; i < steps.count; i++)
        lch_arena_absorb(arena, &work.arenas[i]);
    lch_free(work.arenas);
    return status;
}
