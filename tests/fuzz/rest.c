/* Runs a script on a REST catalog whose replies are entries of the input. One named "GET-config"
 * answers a GET of any path that ends in /config, with a status on its first line. */
#include "fuzz.h"

#include <stdlib.h>

static const archive *replies;

void answer_request(lch_arena *arena, const lch_http_request *request, lch_http_reply *reply) {
    require(replies, "no input leads to a request");
    const char *path = lch_arena_text(arena, (lch_span){request->url, strcspn(request->url, "?")});
    const char *last = strrchr(path, '/');
    lch_span found = archive_find(
        replies, lch_arena_printf(arena, "%s-%s", request->method, last ? last + 1 : ""));
    char *text = lch_arena_array(arena, found.size + 1 + LCH_PADDING, 1), *body;
    memcpy(text, found.data, found.size);
    long status = strtol(text, &body, 10);
    *reply = (lch_http_reply){.status = status >= 200 && status < 600 ? (int)status : 404,
                              .body = {body, found.size - (size_t)(body - text)}};
}

void fuzz_rest(const archive *files) {
    lochan_catalog *catalog = NULL;
    lochan_error error = {0};
    replies = files;
    const char *const *properties = OPTIONS("uri", "http://127.0.0.1", "credential", "id:secret",
                                            "threads", "1", "memory-limit", "64MB");
    check_status(lochan_catalog_open("default", properties, &catalog, &error), &error);
    if (catalog) {
        watch_catalog(catalog);
        run_script(catalog, files);
    }
    lochan_catalog_free(catalog);
    replies = NULL;
}
