#include "format/hudi/lock.h"

#include "base/system.h"
#include "codec/json.h"
#include "storage/storage.h"

#include <inttypes.h>
#include <stdio.h>

#define LEASE_MS 30000
#define RENEW_AFTER_MS 10000
#define CLOCK_DRIFT_MS 500
#define LONGEST_WAIT_MS (2 * LCH_HUDI_PATIENCE_MS)
#define FIRST_PAUSE_US 1000
#define LONGEST_PAUSE_US 100000

/* Writes the lock in place of `expected`, or with NULL, where there is none. */
static lochan_status put(lch_hudi_lock *lock, const lch_span *expected, bool expired,
                         lochan_error *err) {
    char content[sizeof lock->content];
    int64_t now = lch_wall_clock_ms();
    snprintf(content, sizeof content,
             "{\"expired\":%s,\"validUntil\":%" PRId64 ",\"owner\":\"%s\"}",
             expired ? "true" : "false", now + LEASE_MS, lock->claim.text);
    lochan_status status =
        expected ? lch_storage_swap(&lock->ctx, lock->path, *expected, lch_span_of(content), err)
                 : lch_storage_publish(&lock->ctx, lock->path, lch_span_of(content), err);
    if (status != LOCHAN_OK && status != LOCHAN_COMMIT_UNKNOWN)
        return status;
    memcpy(lock->content, content, sizeof content);
    lock->written_ms = now;
    lock->held = true; /* or it may be, which releasing finds out */
    return status == LOCHAN_OK ? status : (err->status = LOCHAN_IO);
}

static lochan_status is_free(lch_hudi_lock *lock, lch_arena *arena, lch_span content, bool *out,
                             lochan_error *err) {
    json_object *document = NULL;
    lochan_status status = lch_json_parse(arena, content, &document, err);
    if (status != LOCHAN_OK && status != LOCHAN_CORRUPT)
        return status;
    json_object *until = lch_json_get(document, "validUntil");
    json_object *owner = lch_json_get(document, "owner");
    int64_t now = lch_wall_clock_ms();
    if (until && json_object_is_type(owner, json_type_string)) {
        /* On S3 a request may still arrive when its process is gone. */
        *out =
            json_object_get_boolean(lch_json_get(document, "expired")) ||
            json_object_get_int64(until) < now - CLOCK_DRIFT_MS ||
            (!lch_path_is_remote(lock->path) && lch_claim_has_ended(json_object_get_string(owner)));
        return LOCHAN_OK;
    }
    lch_file_info info;
    LCH_TRY(lch_storage_stat(&lock->ctx, lock->path, &info, err));
    *out = info.exists && info.modified_ms < now - LCH_HUDI_PATIENCE_MS;
    return LOCHAN_OK;
}

/* Nobody takes over a lease that has just begun, so after a swap in doubt, the lock of another
 * writer means a lost race. */
static lochan_status take_over(lch_hudi_lock *lock, lch_arena *arena, lch_span old,
                               lochan_error *err) {
    lochan_status status = put(lock, &old, false, err);
    lochan_error ignored;
    lch_span now;
    if (status != LOCHAN_IO || !lock->held || !lch_path_is_remote(lock->path) ||
        lch_storage_read(&lock->ctx, arena, lock->path, &now, &ignored) != LOCHAN_OK ||
        lch_span_equal(now, old))
        return status;
    lock->held = strcmp(now.data, lock->content) == 0;
    return lock->held ? LOCHAN_OK : LOCHAN_CONFLICT;
}

static lochan_status try_to_take(lch_hudi_lock *lock, lch_arena *arena, lochan_error *err) {
    lch_span content;
    bool free;
    lochan_status status = lch_storage_read(&lock->ctx, arena, lock->path, &content, err);
    if (status == LOCHAN_NO_SUCH_FILE)
        return put(lock, NULL, false, err);
    LCH_TRY(status);
    LCH_TRY(is_free(lock, arena, content, &free, err));
    return free ? take_over(lock, arena, content, err) : LOCHAN_CONFLICT;
}

/* A former holder may be asleep between its last look at the lock and its commit. It publishes
 * from a draft that it wrote before that look, so without the draft it cannot. */
static lochan_status remove_drafts(lch_hudi_lock *lock, lch_arena *arena, lochan_error *err) {
    lch_file_info *drafts;
    size_t count = 0;
    if (lock->drafts)
        LCH_TRY(lch_storage_list(&lock->ctx, arena, lock->drafts, false, &drafts, &count, err));
    for (size_t i = 0; i < count; i++)
        LCH_TRY(lch_storage_remove(&lock->ctx, drafts[i].path, err));
    return LOCHAN_OK;
}

lochan_status lch_hudi_lock_take(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                 lch_hudi_lock *lock, lochan_error *err) {
    lock->ctx = lch_context_aside(ctx);
    LCH_NEED(lock->path = lch_path_join(arena, table->location,
                                        lch_path_is_remote(table->location)
                                            ? LCH_HUDI_FOLDER "/.locks/table_lock.json"
                                            : LCH_HUDI_FOLDER "/lock"));
    if (!lch_path_is_remote(table->location))
        LCH_NEED(lock->drafts = lch_path_join(arena, table->location, LCH_HUDI_FOLDER "/.drafts"));
    lch_claim_start(&lock->claim);
    int64_t started_us = lch_steady_clock_us();
    for (int64_t pause = FIRST_PAUSE_US;; pause = LCH_MIN(2 * pause, LONGEST_PAUSE_US)) {
        lch_arena scratch = {0};
        lochan_status status = try_to_take(lock, &scratch, err);
        lch_arena_free(&scratch);
        if (status != LOCHAN_CONFLICT)
            return status == LOCHAN_OK ? remove_drafts(lock, arena, err) : status;
        if ((lch_steady_clock_us() - started_us) / 1000 > LONGEST_WAIT_MS)
            return lch_fail(err, LOCHAN_IO,
                            "other writers held the lock %s for %d minutes: try again when they "
                            "are done",
                            lock->path, (int)(LONGEST_WAIT_MS / 60000));
        lch_sleep_us(pause / 2 + (int64_t)(lch_random() % (uint64_t)pause));
        LCH_TRY(lch_context_check(ctx, err));
    }
}

/* Spark makes and removes the file on a disk without regard for what it holds. */
static lochan_status check_content(lch_hudi_lock *lock, lochan_error *err) {
    lch_arena arena = {0};
    lch_span content;
    lochan_status status = lch_storage_read(&lock->ctx, &arena, lock->path, &content, err);
    if (status == LOCHAN_NO_SUCH_FILE ||
        (status == LOCHAN_OK && strcmp(content.data, lock->content) != 0))
        status = LOCHAN_CONFLICT;
    lch_arena_free(&arena);
    return status;
}

static lochan_status taken_over(const lch_hudi_lock *lock, lochan_error *err) {
    return lch_fail(err, LOCHAN_CONFLICT, "another writer took over the lock %s", lock->path);
}

lochan_status lch_hudi_lock_confirm(lch_hudi_lock *lock, lochan_error *err) {
    lch_span ours = lch_span_of(lock->content);
    lochan_status status = LOCHAN_OK;
    int64_t age = lch_wall_clock_ms() - lock->written_ms;
    if (age > RENEW_AFTER_MS || age < 0) /* a clock that went back hides the age */
        status = put(lock, &ours, false, err);
    else if (!lch_path_is_remote(lock->path))
        status = check_content(lock, err);
    return status == LOCHAN_CONFLICT ? taken_over(lock, err) : status;
}

lochan_status lch_hudi_lock_publish(lch_context *ctx, lch_arena *arena, lch_hudi_lock *lock,
                                    const char *path, lch_span content, lochan_error *err) {
    if (!lock->drafts) {
        LCH_TRY(lch_hudi_lock_confirm(lock, err));
        return lch_storage_publish(ctx, path, content, err);
    }
    const char *draft;
    lochan_error ignored;
    LCH_NEED(draft = lch_arena_printf(arena, "%s/%" PRIx64, lock->drafts, lch_random()));
    lochan_status status = lch_storage_write(ctx, draft, content, err);
    if (status == LOCHAN_OK)
        status = lch_hudi_lock_confirm(lock, err);
    if (status == LOCHAN_OK)
        status = lch_storage_publish_draft(ctx, draft, path, err);
    else
        lch_storage_remove(&lock->ctx, draft, &ignored);
    return status == LOCHAN_NO_SUCH_FILE ? taken_over(lock, err) : status;
}

void lch_hudi_lock_release(lch_hudi_lock *lock) {
    lch_span ours = lch_span_of(lock->content);
    lochan_error ignored;
    if (lock->held && lch_path_is_remote(lock->path))
        put(lock, &ours, true, &ignored);
    else if (lock->held && lch_hudi_lock_confirm(lock, &ignored) == LOCHAN_OK)
        lch_storage_remove(&lock->ctx, lock->path, &ignored);
    lock->held = false;
    lch_claim_end(&lock->claim);
}
