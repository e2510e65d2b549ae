#include "storage/access.h"

#include "base/memory.h"
#include "base/system.h"
#include "storage/lock.h"
#include "storage/storage.h"

/* Credentials are renewed this long before they expire, but no sooner than the pause after the
 * last renewal, so that many threads with the same stale token ask once between them. */
#define RENEWAL_MARGIN_MS (5 * INT64_C(60000))
#define RENEWAL_PAUSE_MS 1000

/* The state of a renewer, shared by a grant and its renewals. */
typedef struct {
    lch_arena *arena;
    atomic_size_t references;
    lch_grant grant;
} grantor;

/* Never changes, but for `renewing_since_ms`. */
typedef struct {
    lch_arena *arena;
    atomic_size_t references;
    grantor *grantor;
    lch_options settings;
    int64_t expires_ms, renewed_ms;
    _Atomic int64_t renewing_since_ms;
} terms;

typedef struct grant_slot {
    struct grant_slot *next;
    terms *terms;
    char prefix[];
} grant_slot;

struct lch_access {
    grant_slot *slots;
};

static void release_grantor(void *resource) {
    grantor *self = resource;
    if (--self->references == 0)
        lch_arena_free(self->arena);
}

static void release_terms(terms *self) {
    if (self && --self->references == 0)
        lch_arena_free(self->arena);
}

static void free_access(void *resource) {
    for (grant_slot *slot = ((struct lch_access *)resource)->slots, *next; slot; slot = next) {
        next = slot->next;
        release_terms(slot->terms);
        lch_free(slot);
    }
}

struct lch_access *lch_access_new(lch_arena *arena) {
    struct lch_access *access = lch_arena_array(arena, 1, sizeof *access);
    return access && lch_arena_defer(arena, free_access, access) ? access : NULL;
}

static bool is_credential(const char *key) {
    return lch_ends_with(key, ".access-key-id") || lch_ends_with(key, ".secret-access-key") ||
           strstr(key, ".session-token");
}

/* Lays the storage keys of `from` over `to`. A new key displaces all of the old credentials. */
static lochan_status overlay(lch_options *to, lch_arena *arena, const lch_options *from,
                             lochan_error *err) {
    if (lch_options_get(from, "s3.access-key-id", NULL) ||
        lch_options_get(from, "client.access-key-id", NULL))
        for (size_t i = to->count; i-- > 0;)
            if (is_credential(to->items[i].key))
                lch_options_remove(to, to->items[i].key);
    for (size_t i = 0; from && i < from->count; i++) {
        lch_option option = from->items[i];
        if (lch_starts_with(option.key, "s3.") || lch_starts_with(option.key, "client."))
            LCH_TRY(lch_options_set(to, arena, option.key, option.value, err));
    }
    return LOCHAN_OK;
}

static lochan_status fill_terms(terms *self, const lch_options *old, const lch_options *settings,
                                lochan_error *err) {
    self->grantor->references++;
    LCH_NEED(lch_arena_defer(self->arena, release_grantor, self->grantor));
    LCH_TRY(overlay(&self->settings, self->arena, old, err));
    LCH_TRY(overlay(&self->settings, self->arena, settings, err));
    self->renewed_ms = old ? lch_wall_clock_ms() : 0;
    return lch_options_int(&self->settings, "s3.session-token-expires-at-ms", INT64_MAX,
                           &self->expires_ms, err);
}

/* Takes over the reference to `new_terms`. */
static lochan_status install(struct lch_access *access, const char *prefix, terms *new_terms,
                             lochan_error *err) {
    grant_slot *fresh = lch_alloc(sizeof *fresh + strlen(prefix) + 1), *slot;
    if (!fresh) {
        release_terms(new_terms);
        return lch_no_memory(err);
    }
    memcpy(fresh->prefix, prefix, strlen(prefix) + 1);
    terms *old = NULL;
    lch_storage_lock();
    for (slot = access->slots; slot && strcmp(slot->prefix, prefix) != 0;)
        slot = slot->next;
    if (slot) {
        old = slot->terms;
        slot->terms = new_terms;
    } else {
        fresh->terms = new_terms;
        fresh->next = access->slots;
        access->slots = fresh;
    }
    lch_storage_unlock();
    if (slot)
        lch_free(fresh);
    release_terms(old);
    return LOCHAN_OK;
}

static lochan_status set_terms(struct lch_access *access, grantor *from, const lch_options *old,
                               const lch_options *settings, lochan_error *err) {
    lch_arena *arena;
    LCH_NEED(arena = lch_arena_new());
    terms *self = lch_arena_array(arena, 1, sizeof *self);
    lochan_status status = LCH_GOT(self);
    if (self) {
        *self = (terms){.arena = arena, .references = 1, .grantor = from};
        status = fill_terms(self, old, settings, err);
    }
    if (status == LOCHAN_OK)
        return install(access, from->grant.prefix, self, err);
    lch_arena_free(arena);
    return status;
}

lochan_status lch_access_grant(lch_context *ctx, const lch_grant *grant, lochan_error *err) {
    lch_arena *arena = lch_arena_new();
    grantor *from = arena ? lch_arena_array(arena, 1, sizeof *from) : NULL;
    if (!from) {
        if (grant->release)
            grant->release(grant->state);
        if (arena)
            lch_arena_free(arena);
        return lch_no_memory(err);
    }
    *from = (grantor){arena, 1, *grant};
    lochan_status status;
    LCH_CHECK(LCH_GOT(!grant->release || lch_arena_defer(arena, grant->release, grant->state)));
    LCH_CHECK(LCH_GOT(from->grant.prefix = lch_path_normal(arena, grant->prefix)));
    if (ctx->access && lch_path_is_remote(grant->prefix))
        status = set_terms(ctx->access, from, NULL, grant->settings, err);
done:
    release_grantor(from);
    return status;
}

/* A catalog may vend for a prefix that is no whole folder, down to a bare "s3://". */
static bool covers(const char *prefix, const char *location) {
    return strcmp(prefix, location) == 0 || lch_path_inside(prefix, location) ||
           lch_ends_with(prefix, "://");
}

static terms *find_terms(struct lch_access *access, const char *location) {
    grant_slot *best = NULL;
    lch_storage_lock();
    for (grant_slot *slot = access ? access->slots : NULL; slot; slot = slot->next)
        if (covers(slot->prefix, location) &&
            (!best || strlen(slot->prefix) > strlen(best->prefix)))
            best = slot;
    terms *found = best ? best->terms : NULL;
    if (found)
        found->references++;
    lch_storage_unlock();
    return found;
}

static lochan_status renew(lch_context *ctx, terms *stale, lochan_error *err) {
    lch_arena arena = {0};
    lch_options settings = {0};
    const lch_grant *grant = &stale->grantor->grant;
    lochan_status status = grant->renew(ctx, grant->state, &arena, &settings, err);
    if (status == LOCHAN_OK)
        status = set_terms(ctx->access, stale->grantor, &stale->settings, &settings, err);
    lch_arena_free(&arena);
    return status;
}

/* Leaves in `*current` the best terms there are. One thread renews; the others go on with terms
 * that still hold, or else wait for it, though not for ever, since a fork may have ended it. */
static lochan_status keep_fresh(lch_context *ctx, const char *location, bool refused,
                                terms **current, lochan_error *err) {
    for (;;) {
        terms *self = *current;
        int64_t now = lch_wall_clock_ms(), since = self->renewing_since_ms;
        bool is_useless = refused || now >= self->expires_ms;
        if (!self->grantor->grant.renew || now - self->renewed_ms < RENEWAL_PAUSE_MS ||
            !(is_useless || now + RENEWAL_MARGIN_MS >= self->expires_ms))
            return LOCHAN_OK;
        bool is_ours = now - since >= RENEWAL_PAUSE_MS &&
                       atomic_compare_exchange_strong(&self->renewing_since_ms, &since, now);
        lochan_status status = is_ours ? renew(ctx, self, err) : LOCHAN_OK;
        if (status != LOCHAN_OK && (is_useless || status != LOCHAN_IO))
            return lch_error_at(err, status, "cannot renew the storage credentials");
        *current = find_terms(ctx->access, location);
        release_terms(self);
        if (is_ours || !is_useless)
            return LOCHAN_OK;
        LCH_TRY(lch_context_check(ctx, err));
        lch_sleep_us(10000);
    }
}

lochan_status lch_access_settings(lch_context *ctx, lch_arena *arena, const char *location,
                                  bool refused, lch_options *out, lochan_error *err) {
    *out = (lch_options){0};
    LCH_TRY(overlay(out, arena, ctx->settings, err));
    LCH_NEED(location = lch_path_normal(arena, location));
    terms *granted = find_terms(ctx->access, location);
    if (!granted)
        return LOCHAN_OK;
    lochan_status status = keep_fresh(ctx, location, refused, &granted, err);
    if (status == LOCHAN_OK)
        status = overlay(out, arena, &granted->settings, err);
    release_terms(granted);
    return status;
}
