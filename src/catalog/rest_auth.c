#include "catalog/rest_auth.h"

#include "base/base64.h"
#include "base/system.h"
#include "codec/json.h"

#include <strings.h>

#define BEARER "Authorization: Bearer "
/* A token is renewed this long before it expires, or halfway if it is short-lived. */
#define RENEWAL_MARGIN_MS 60000

typedef struct lch_token {
    struct lch_token *older;
    int64_t renew_at_ms; /* by the wall clock, which runs on while a machine sleeps */
    char header[];
} token;

void lch_auth_free(void *auth) {
    for (token *next = ((lch_auth *)auth)->tokens, *older; next; next = older) {
        older = next->older;
        lch_free(next);
    }
}

/* Looks in the original, since a short secret that is blanked inside a long one would save that
 * from being found. */
static void hide(const lochan_error *original, const char *secret, lochan_error *err) {
    lochan_error hidden = *original;
    lch_error_hide(&hidden, secret);
    for (size_t i = 0; hidden.message[i]; i++)
        if (hidden.message[i] != original->message[i])
            err->message[i] = hidden.message[i];
}

void lch_auth_hide(const lch_auth *auth, const char *table_token, lochan_error *err) {
    const lochan_error original = *err;
    hide(&original, table_token, err);
    for (size_t i = 0; i < auth->secrets.count; i++)
        hide(&original, auth->secrets.items[i], err);
    for (const token *next = auth->tokens; next; next = next->older)
        hide(&original, next->header + strlen(BEARER), err);
}

lochan_status lch_bearer_header(lch_arena *arena, const char *text, const char **out,
                                lochan_error *err) {
    if (strpbrk(text, "\r\n"))
        return lch_fail(err, LOCHAN_INVALID, "the token holds a line break");
    return LCH_GOT(*out = lch_arena_printf(arena, BEARER "%s", text));
}

typedef struct {
    lch_auth *auth;
    lch_arena *arena;
    const lch_options *properties;
} setup;

/* A name such as client_id has hyphens if it comes from an environment variable. */
static const char *setting(const setup *work, const char *key) {
    char hyphenated[64] = {0};
    for (size_t i = 0; key[i] && i + 1 < sizeof hyphenated; i++)
        hyphenated[i] = key[i] == '_' ? '-' : key[i];
    const char *value =
        lch_options_get(work->properties, key, lch_options_get(work->properties, hyphenated, ""));
    return *value ? value : NULL;
}

static lochan_status need_setting(const setup *work, const char *key, const char **out,
                                  lochan_error *err) {
    if (!(*out = setting(work, key)))
        return lch_fail(err, LOCHAN_INVALID, "this auth.type needs the property %s", key);
    return LOCHAN_OK;
}

static lochan_status keep_secret(const setup *work, const char *secret, lochan_error *err) {
    LCH_PUSH(work->arena, work->auth->secrets.items, work->auth->secrets.count, secret);
    return LOCHAN_OK;
}

static lochan_status basic_header(const setup *work, const char *user_key, const char *password_key,
                                  const char **out, lochan_error *err) {
    const char *user, *password, *pair, *encoded;
    LCH_TRY(need_setting(work, user_key, &user, err));
    LCH_TRY(need_setting(work, password_key, &password, err));
    LCH_NEED(pair = lch_arena_printf(work->arena, "%s:%s", user, password));
    lch_buffer text = {0};
    lch_base64_encode(&text, lch_span_of(pair));
    LCH_NEED(encoded = lch_buffer_finish(&text, work->arena));
    LCH_TRY(keep_secret(work, password, err));
    LCH_TRY(keep_secret(work, encoded, err));
    return LCH_GOT(*out = lch_arena_printf(work->arena, "Authorization: Basic %s", encoded));
}

static void add_field(lch_buffer *form, const char *key, const char *value) {
    if (!value)
        return;
    lch_buffer_printf(form, "%s%s=", form->size ? "&" : "", key);
    lch_http_escape(form, lch_span_of(value), "");
}

static lochan_status use_oauth2(const setup *work, lochan_error *err) {
    lch_auth *auth = work->auth;
    LCH_TRY(basic_header(work, "auth.oauth2.client_id", "auth.oauth2.client_secret",
                         &auth->client_header, err));
    LCH_TRY(need_setting(work, "auth.oauth2.token_url", &auth->token_url, err));
    LCH_TRY(lch_options_int(work->properties, "auth.oauth2.expires-in", 0, &auth->lifetime_s, err));
    LCH_TRY(lch_options_int(work->properties, "auth.oauth2.expires_in", auth->lifetime_s,
                            &auth->lifetime_s, err));
    lch_buffer form = {0};
    add_field(&form, "grant_type", "client_credentials");
    add_field(&form, "scope", setting(work, "auth.oauth2.scope"));
    return LCH_GOT(auth->form = lch_buffer_finish(&form, work->arena));
}

/* The credential is ID:SECRET, or a secret alone. */
static lochan_status use_credential(const setup *work, const char *credential, const char *root,
                                    lochan_error *err) {
    const char *colon = strchr(credential, ':'), *secret = colon ? colon + 1 : credential;
    const char *id = NULL, *scope = setting(work, "scope"), *escaped;
    if (colon)
        LCH_NEED(
            id = lch_arena_text(work->arena, (lch_span){credential, (size_t)(colon - credential)}));
    lch_buffer text = {0};
    lch_http_escape(&text, lch_span_of(secret), "");
    LCH_NEED(escaped = lch_buffer_finish(&text, work->arena));
    LCH_TRY(keep_secret(work, escaped, err));
    LCH_TRY(keep_secret(work, secret, err));
    if (!(work->auth->token_url = setting(work, "oauth2-server-uri")))
        LCH_NEED(work->auth->token_url = lch_arena_printf(work->arena, "%s/oauth/tokens", root));
    add_field(&text, "grant_type", "client_credentials");
    add_field(&text, "client_id", id);
    add_field(&text, "client_secret", secret);
    add_field(&text, "scope", scope ? scope : "catalog");
    add_field(&text, "audience", setting(work, "audience"));
    add_field(&text, "resource", setting(work, "resource"));
    return LCH_GOT(work->auth->form = lch_buffer_finish(&text, work->arena));
}

/* Any header may be a key, and its last word is the secret. */
static lochan_status keep_header_secrets(const setup *work, lochan_error *err) {
    static const char *const signs[] = {"auth", "key", "token", "secret", "cookie"};
    for (size_t i = 0; i < work->properties->count; i++) {
        lch_option property = work->properties->items[i];
        const char *space = strrchr(property.value, ' ');
        for (size_t j = 0; lch_starts_with(property.key, "header.") && j < LCH_COUNT(signs); j++)
            if (strcasestr(property.key, signs[j]))
                LCH_TRY(keep_secret(work, space ? space + 1 : property.value, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_auth_configure(lch_auth *auth, lch_arena *arena, const lch_options *properties,
                                 const char *root, lochan_error *err) {
    const setup work = {auth, arena, properties};
    const char *type = setting(&work, "auth.type"), *fixed = setting(&work, "token");
    bool wants_signing;
    auth->fixed_header = auth->form = auth->client_header = NULL;
    LCH_TRY(lch_options_bool(properties, "rest.sigv4-enabled", false, &wants_signing, err));
    LCH_TRY(keep_header_secrets(&work, err));
    if (wants_signing)
        type = "sigv4";
    if (!type && setting(&work, "credential"))
        return use_credential(&work, setting(&work, "credential"), root, err);
    if (!type && fixed) {
        LCH_TRY(keep_secret(&work, fixed, err));
        return lch_bearer_header(arena, fixed, &auth->fixed_header, err);
    }
    if (!type || strcmp(type, "noop") == 0)
        return LOCHAN_OK;
    if (strcmp(type, "oauth2") == 0)
        return use_oauth2(&work, err);
    if (strcmp(type, "basic") == 0)
        return basic_header(&work, "auth.basic.username", "auth.basic.password",
                            &auth->fixed_header, err);
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "signing in to a REST catalog by %s is not supported: use the property token "
                    "or credential, or the auth.type oauth2 or basic",
                    type);
}

static lochan_status ask_for_token(lch_context *ctx, lch_arena *arena, const lch_auth *auth,
                                   lch_http_reply *reply, lochan_error *err) {
    const char **headers;
    size_t count = 0;
    LCH_NEW(arena, headers, auth->headers->count + 3);
    /* PyIceberg sends the catalog's headers along with `credential`, and a realm may be one. */
    for (size_t i = 0; !auth->client_header && i < auth->headers->count; i++)
        headers[count++] = auth->headers->items[i];
    headers[count++] = "Content-Type: application/x-www-form-urlencoded";
    headers[count] = auth->client_header;
    lch_http_request request = {"POST", auth->token_url, headers, lch_span_of(auth->form),
                                *auth->http};
    return lch_http_send(ctx, arena, &request, reply, err);
}

static lochan_status explain_refusal(const lch_auth *auth, int code, json_object *json,
                                     lochan_error *err) {
    json_object *error = lch_json_get(json, "error"), *words = lch_json_get(error, "message");
    words = words ? words : lch_json_get(json, "error_description");
    lch_span text = lch_json_span(words ? words : error);
    text.size = lch_utf8_valid_size(text);
    bool is_denied = code == 400 || code == 401 || code == 403;
    lochan_status status = is_denied ? LOCHAN_UNAUTHORIZED : LOCHAN_IO;
    lch_error_set(err, status, "%.*s answered %d (check %s)%s%.*s",
                  LCH_SHOW(lch_http_host(auth->token_url)), code,
                  is_denied ? "the client's id, secret and scope" : "the address for tokens",
                  text.size ? ": " : "", LCH_SHOW(text));
    lch_auth_hide(auth, NULL, err);
    return status;
}

static lochan_status add_token(lch_auth *auth, const char *header, int64_t asked_ms,
                               int64_t lifetime_s, const char **out, lochan_error *err) {
    token *fresh;
    LCH_NEED(fresh = lch_alloc(sizeof *fresh + strlen(header) + 1));
    memcpy(fresh->header, header, strlen(header) + 1);
    int64_t lifetime_ms = 1000 * (lifetime_s > 0 ? LCH_MIN(lifetime_s, INT32_MAX) : INT32_MAX);
    fresh->renew_at_ms = asked_ms + lifetime_ms - LCH_MIN(lifetime_ms / 2, RENEWAL_MARGIN_MS);
    fresh->older = auth->tokens;
    while (!atomic_compare_exchange_weak(&auth->tokens, &fresh->older, fresh))
        continue;
    *out = fresh->header;
    return LOCHAN_OK;
}

static lochan_status fetch_token(lch_context *ctx, lch_arena *arena, lch_auth *auth,
                                 const char **out, lochan_error *err) {
    int64_t asked_ms = lch_wall_clock_ms();
    lch_http_reply reply;
    json_object *json = NULL;
    LCH_TRY(ask_for_token(ctx, arena, auth, &reply, err));
    if (lch_json_parse(arena, reply.body, &json, err) == LOCHAN_NO_MEMORY)
        return LOCHAN_NO_MEMORY;
    if (reply.status != 200)
        return explain_refusal(auth, reply.status, json, err);
    const char *text, *header;
    LCH_TRY(lch_json_need_text(arena, json, "access_token", &text, err));
    LCH_TRY(lch_bearer_header(arena, text, &header, err));
    json_object *lifetime = lch_json_get(json, "expires_in"); /* some servers quote it */
    return add_token(auth, header, asked_ms,
                     lifetime ? json_object_get_int64(lifetime) : auth->lifetime_s, out, err);
}

lochan_status lch_auth_header(lch_context *ctx, lch_auth *auth, const char *refused,
                              const char **out, lochan_error *err) {
    const token *newest = auth->tokens;
    *out = auth->fixed_header;
    if (!auth->form)
        return LOCHAN_OK;
    if (newest && newest->header != refused && lch_wall_clock_ms() < newest->renew_at_ms) {
        *out = newest->header;
        return LOCHAN_OK;
    }
    lch_arena arena = {0};
    lochan_status status = fetch_token(ctx, &arena, auth, out, err);
    lch_arena_free(&arena);
    return lch_error_at(err, status, "cannot get an OAuth2 token");
}
