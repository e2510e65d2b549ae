/* Where an object is, and with which credentials it is reached. */
#pragma once

#include "storage/http.h"

typedef struct {
    const char *bucket, *key; /* the key is empty for the bucket itself */
    const char *endpoint;     /* NULL for AWS */
    const char *region;
    bool bucket_in_host;
    const char *key_id, *secret, *token; /* all NULL for anonymous access */
    bool lacks_credentials;              /* anonymous only because none were found */
    bool omits_checksums;                /* but for those that S3 requires */
    lch_http_options http;
} lch_s3_target;

/* `refused`: the store did not take the credentials that this gave last. */
lochan_status lch_s3_resolve(lch_context *ctx, lch_arena *arena, const char *path, bool refused,
                             lch_s3_target *out, lochan_error *err);

/* The object's URL, with `query` if that is not NULL. NULL when memory runs out. */
char *lch_s3_url(lch_arena *arena, const lch_s3_target *target, const char *query);

/* What this process has learnt of a bucket from the store's answers. */
typedef struct {
    char region[32]; /* empty if the settings' region was not refused */
    bool honours_absent, honours_unchanged;
} lch_s3_facts;
lch_s3_facts lch_s3_recall(const lch_s3_target *target);
void lch_s3_learn(const lch_s3_target *target, lch_s3_facts news); /* adds to what is known */

bool lch_s3_is_region(const char *text);
