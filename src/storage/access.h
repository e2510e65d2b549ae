/* How settings reach storage. For a location they are, from strongest to weakest:
 *
 *   1. the grant with the longest prefix of it, such as the credentials a catalog vends for a table
 *   2. ctx->settings: the catalog's properties, --set, Python's storage=
 *   3. the AWS_ environment variables
 *   4. the AWS credentials and config files
 *
 * A key, its secret and its token always come from the same one. */
#pragma once

#include "base/context.h"

/* The grants of one public catalog handle, which every call through it has as ctx->access. Any
 * thread may use it, also after a fork. It lives until `arena` is freed. NULL without memory. */
struct lch_access *lch_access_new(lch_arena *arena);

typedef struct {
    const char *prefix;          /* a folder, such as a table's location; s3a: is the same as s3: */
    const lch_options *settings; /* with PyIceberg's keys; copied */

    /* May be NULL. Gives new settings, which are laid over the old. It runs on any thread, shortly
     * before s3.session-token-expires-at-ms and when the store refuses the credentials. */
    lochan_status (*renew)(lch_context *ctx, void *state, lch_arena *arena, lch_options *out,
                           lochan_error *err);
    void (*release)(void *state); /* may be NULL; runs once, also if the grant fails */
    void *state;
} lch_grant;

/* Adds the grant to ctx->access, in place of any with the same prefix. A grant for a local prefix
 * is dropped. */
lochan_status lch_access_grant(lch_context *ctx, const lch_grant *grant, lochan_error *err);

/* The s3. and client. keys of 1 and 2 above, renewed if they are about to expire, or at once with
 * `refused`. As the properties of a catalog in another process they give the same access. They hold
 * secrets. */
lochan_status lch_access_settings(lch_context *ctx, lch_arena *arena, const char *location,
                                  bool refused, lch_options *out, lochan_error *err);
