#include "storage/s3/settings.h"

#include "base/hash.h"
#include "base/number.h"
#include "storage/access.h"
#include "storage/lock.h"
#include "storage/s3/profile.h"
#include "storage/storage.h"

#include <stdlib.h>

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define NAME_CHARACTERS LOWER_CASE_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ._-"
#define LONGEST_TIMEOUT_S 86400
#define REMEMBERED_BUCKETS 64

static struct {
    uint64_t bucket;
    lch_s3_facts facts;
} remembered[REMEMBERED_BUCKETS];

static uint64_t identify(const lch_s3_target *target) {
    return lch_hash_seeded(lch_span_of(target->bucket),
                           lch_hash_bytes(lch_span_of(target->endpoint ? target->endpoint : "")));
}

lch_s3_facts lch_s3_recall(const lch_s3_target *target) {
    uint64_t bucket = identify(target);
    size_t index = bucket % REMEMBERED_BUCKETS;
    lch_storage_lock();
    lch_s3_facts facts =
        remembered[index].bucket == bucket ? remembered[index].facts : (lch_s3_facts){0};
    lch_storage_unlock();
    return facts;
}

void lch_s3_learn(const lch_s3_target *target, lch_s3_facts news) {
    uint64_t bucket = identify(target);
    size_t index = bucket % REMEMBERED_BUCKETS;
    lch_s3_facts *facts = &remembered[index].facts;
    lch_storage_lock();
    if (remembered[index].bucket != bucket)
        *facts = (lch_s3_facts){0};
    remembered[index].bucket = bucket;
    if (*news.region)
        memcpy(facts->region, news.region, sizeof news.region);
    facts->honours_absent |= news.honours_absent;
    facts->honours_unchanged |= news.honours_unchanged;
    lch_storage_unlock();
}

static bool consists_of(const char *text, const char *characters) {
    return *text && !text[strspn(text, characters)];
}

bool lch_s3_is_region(const char *text) {
    return consists_of(text, NAME_CHARACTERS) && strlen(text) < sizeof((lch_s3_facts){0}).region;
}

/* An empty value counts as none. */
static const char *either(const char *first, const char *second) {
    return first && *first ? first : second && *second ? second : NULL;
}

static const char *value_of(const lch_options *options, const char *key) {
    return either(lch_options_get(options, key, NULL), NULL);
}

/* PyIceberg's client. keys stand for all of AWS's services. */
#define AWS_SETTING(options, name)                                                                 \
    either(value_of(options, "s3." name), value_of(options, "client." name))

static lochan_status refuse_role(const char *setting, lochan_error *err) {
    return lch_fail(
        err, LOCHAN_UNSUPPORTED,
        "%s is not supported: assume the role first, and give its temporary credentials", setting);
}

static lochan_status find_credentials(const lch_options *settings, const lch_options *profile,
                                      lch_s3_target *out, lochan_error *err) {
    bool anonymous, prefers_profile = AWS_SETTING(settings, "profile-name") != NULL;
    LCH_TRY(lch_options_bool(settings, "s3.anonymous", false, &anonymous, err));
    const char *sources[][4] = {
        {AWS_SETTING(settings, "access-key-id"), AWS_SETTING(settings, "secret-access-key"),
         AWS_SETTING(settings, "session-token"), "s3.access-key-id and s3.secret-access-key"},
        {getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN"),
         "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"},
        {value_of(profile, "aws_access_key_id"), value_of(profile, "aws_secret_access_key"),
         value_of(profile, "aws_session_token"),
         "the profile's aws_access_key_id and aws_secret_access_key"},
    };
    for (size_t i = 0; i < LCH_COUNT(sources) && !anonymous && !out->key_id; i++) {
        if (i == 2 && value_of(profile, "role_arn"))
            return refuse_role("the profile's role_arn", err);
        if (!either(sources[i][0], sources[i][1]) || (i == 1 && prefers_profile))
            continue;
        out->key_id = either(sources[i][0], NULL);
        out->secret = either(sources[i][1], NULL);
        out->token = either(sources[i][2], NULL);
        if (!out->key_id || !out->secret)
            return lch_fail(err, LOCHAN_INVALID, "set both of %s, or neither", sources[i][3]);
        if (strpbrk(out->key_id, "\r\n"))
            return lch_fail(err, LOCHAN_INVALID, "the access key's id has a line break");
    }
    out->lacks_credentials = !anonymous && !out->key_id;
    return LOCHAN_OK;
}

/* Going on without one of these would act as someone else, or store rows less safely. */
static lochan_status refuse_unsupported(const lch_options *settings, lochan_error *err) {
    if (AWS_SETTING(settings, "role-arn"))
        return refuse_role("s3.role-arn", err);
    if (!lch_span_is(lch_span_of(either(value_of(settings, "s3.sse.type"), "none")), "none"))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "s3.sse.type is not supported: set the bucket's default encryption");
    return LOCHAN_OK;
}

static lochan_status read_timeout(const lch_options *settings, const char *key, int64_t *out_ms,
                                  lochan_error *err) {
    const char *text = value_of(settings, key);
    double seconds = 0;
    if (text && !(lch_parse_double(lch_span_of(text), &seconds) && seconds >= 0.001 &&
                  seconds <= LONGEST_TIMEOUT_S))
        return lch_fail(err, LOCHAN_INVALID, "%s must be a number of seconds, not '%s'", key, text);
    *out_ms = (int64_t)(seconds * 1000);
    return LOCHAN_OK;
}

static lochan_status find_server(lch_arena *arena, const lch_options *settings,
                                 const lch_options *profile, lch_s3_target *out,
                                 lochan_error *err) {
    const char *endpoint =
        either(either(value_of(settings, "s3.endpoint"), getenv("AWS_ENDPOINT_URL_S3")),
               either(getenv("AWS_ENDPOINT_URL"), value_of(profile, "endpoint_url")));
    if (endpoint && strpbrk(endpoint, "@?#"))
        return lch_fail(err, LOCHAN_INVALID,
                        "the S3 endpoint must be a URL without a user or a query");
    if (endpoint)
        LCH_NEED(out->endpoint = lch_arena_printf(
                     arena, "%s%.*s", strstr(endpoint, "://") ? "" : "https://",
                     (int)strlen(endpoint) - lch_ends_with(endpoint, "/"), endpoint));
    bool by_host, by_path;
    LCH_TRY(lch_options_bool(settings, "s3.force-virtual-addressing", false, &by_host, err));
    LCH_TRY(lch_options_bool(settings, "s3.path-style-access", false, &by_path, err));
    /* AWS's certificate does not cover a bucket with a dot in its name. */
    out->bucket_in_host =
        by_host || (!endpoint && !by_path && consists_of(out->bucket, LOWER_CASE_AND_DIGITS "-"));

    lch_s3_facts facts = lch_s3_recall(out);
    const char *region = either(either(AWS_SETTING(settings, "region"), getenv("AWS_REGION")),
                                either(getenv("AWS_DEFAULT_REGION"), value_of(profile, "region")));
    LCH_NEED(out->region =
                 lch_arena_string(arena, either(facts.region, either(region, "us-east-1"))));
    if (!lch_s3_is_region(out->region))
        return lch_fail(err, LOCHAN_INVALID, "'%s' is not the name of a region", out->region);
    const char *checksums = either(getenv("AWS_REQUEST_CHECKSUM_CALCULATION"),
                                   value_of(profile, "request_checksum_calculation"));
    out->omits_checksums = checksums && lch_span_is(lch_span_of(checksums), "when_required");
    out->http.proxy = value_of(settings, "s3.proxy-uri");
    out->http.ca_bundle = either(getenv("AWS_CA_BUNDLE"), value_of(profile, "ca_bundle"));
    LCH_TRY(read_timeout(settings, "s3.connect-timeout", &out->http.connect_timeout_ms, err));
    return read_timeout(settings, "s3.request-timeout", &out->http.silence_timeout_ms, err);
}

lochan_status lch_s3_resolve(lch_context *ctx, lch_arena *arena, const char *path, bool refused,
                             lch_s3_target *out, lochan_error *err) {
    const char *rest = path + lch_path_scheme(path) + strlen("://");
    *out = (lch_s3_target){lch_arena_text(arena, (lch_span){rest, strcspn(rest, "/")}),
                           lch_path_key(path)};
    LCH_NEED(out->bucket);
    if (!consists_of(out->bucket, NAME_CHARACTERS) ||
        *out->bucket == '.') /* it may hold a secret */
        return lch_fail(err, LOCHAN_INVALID,
                        "an S3 location must read s3://bucket/key; credentials go in the settings");
    lch_options settings, profile;
    LCH_TRY(lch_access_settings(ctx, arena, path, refused, &settings, err));
    LCH_TRY(refuse_unsupported(&settings, err));
    /* It is read for each request, so credentials that another program rotates keep working. */
    LCH_TRY(lch_aws_profile(ctx, arena,
                            either(AWS_SETTING(&settings, "profile-name"), getenv("AWS_PROFILE")),
                            &profile, err));
    LCH_TRY(find_credentials(&settings, &profile, out, err));
    return find_server(arena, &settings, &profile, out, err);
}

char *lch_s3_url(lch_arena *arena, const lch_s3_target *target, const char *query) {
    lch_buffer url = {0};
    const char *host = target->endpoint ? strstr(target->endpoint, "://") + strlen("://") : NULL;
    if (host)
        lch_buffer_add(&url, target->endpoint, (size_t)(host - target->endpoint));
    else
        lch_buffer_string(&url, "https://");
    if (target->bucket_in_host)
        lch_buffer_printf(&url, "%s.", target->bucket);
    if (host)
        lch_buffer_string(&url, host);
    else
        lch_buffer_printf(&url, "s3.%s.amazonaws.com%s", target->region,
                          lch_starts_with(target->region, "cn-") ? ".cn" : "");
    if (!target->bucket_in_host)
        lch_buffer_printf(&url, "/%s", target->bucket);
    if (target->bucket_in_host || *target->key)
        lch_buffer_byte(&url, '/');
    lch_http_escape(&url, lch_span_of(target->key), "/");
    if (query)
        lch_buffer_printf(&url, "?%s", query);
    return lch_buffer_finish(&url, arena);
}
