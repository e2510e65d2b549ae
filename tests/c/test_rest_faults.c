/* Wherever an allocation fails, a REST catalog leaks nothing and never denies a commit that it
 * sent. The server here gives fixed answers. */
#include "support/faults.h"
#include "support/public.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TABLE_REPLY                                                                                \
    "{'metadata-location':'%s/metadata/0-a.metadata.json','config':{'token':'own'},"               \
    "'storage-credentials':[{'prefix':'s3://other','config':{'s3.access-key-id':'k'}}],"           \
    "'metadata':{'format-version':2,'table-uuid':'u','location':'%s','last-updated-ms':1,"         \
    "'last-column-id':1,'current-schema-id':0,'schemas':[{'schema-id':0,'type':'struct',"          \
    "'fields':[{'id':1,'name':'n','required':false,'type':'int'}]}],'default-spec-id':0,"          \
    "'partition-specs':[{'spec-id':0,'fields':[]}],'last-partition-id':999,"                       \
    "'default-sort-order-id':0,'sort-orders':[{'order-id':0,'fields':[]}],'properties':{'a':'1'}}" \
    "}"

typedef struct {
    int listener;
    const char *folder;
    atomic_int commits;
} server;

static int choose_reply(server *self, const char *request, char *body, size_t size) {
    bool is_commit = strstr(request, "\"requirements\"");
    self->commits += is_commit;
    if (strstr(request, "/tables/new") && !is_commit)
        return 404;
    if (strstr(request, "/oauth/tokens"))
        snprintf(body, size, "{'access_token':'t','expires_in':3600}");
    else if (strstr(request, "/v1/config"))
        snprintf(body, size, "{'defaults':{'header.a':'b'},'overrides':{'prefix':'p'}}");
    else if (strstr(request, "/tables/") || strstr(request, "stage-create"))
        snprintf(body, size, TABLE_REPLY, self->folder, self->folder);
    else
        snprintf(body, size, "{'identifiers':[{'name':'t'}],'properties':{'a':'b'}}");
    for (char *at = body; (at = strchr(at, '\''));)
        *at = '"';
    return 200;
}

static bool is_whole(const char *request) {
    static const char key[] = "Content-Length:";
    const char *end = strstr(request, "\r\n\r\n"), *length = strstr(request, key);
    return end && (!length || strlen(end + 4) >= strtoul(length + strlen(key), NULL, 10));
}

static void *serve(void *state) {
    server *self = state;
    for (int client; (client = accept(self->listener, NULL, NULL)) >= 0; close(client)) {
        char request[16384] = "", body[4096] = "", reply[8192];
        for (ssize_t size = 0, got = 1; got > 0 && !is_whole(request); size += got)
            got = read(client, request + size, sizeof request - 1 - (size_t)size);
        int status = choose_reply(self, request, body, sizeof body);
        int size = snprintf(reply, sizeof reply,
                            "HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s",
                            status, strlen(body), body);
        send(client, reply, (size_t)size, MSG_NOSIGNAL);
    }
    return NULL;
}

/* Gives whether the fault was reached. */
static bool survives(server *self, const char *uri, const char *statement, long spared) {
    lochan_catalog *catalog = NULL;
    lochan_error error;
    self->commits = 0;
    start_fault(ALLOCATION_FAILS, spared);
    lochan_status status = lochan_catalog_open(
        "served", OPTIONS("uri", uri, "credential", "a:b", "threads", "1"), &catalog, &error);
    if (status == LOCHAN_OK)
        status = lochan_sql(catalog, statement, NULL, &error);
    bool reached = end_fault();
    lochan_catalog_free(catalog);
    lochan_status allowed = self->commits ? LOCHAN_COMMIT_UNKNOWN : LOCHAN_NO_MEMORY;
    if (status != LOCHAN_OK && (!reached || status != allowed))
        fail_msg("%s, fault %ld: %s", statement, spared, error.message);
    return reached;
}

static void each_allocation_fails(void **state) {
    static const char *const statements[] = {
        "SHOW TABLES", "CREATE TABLE new (n INT) PARTITIONED BY (n)", "INSERT INTO t VALUES (1)",
        "ALTER TABLE t ADD COLUMN s STRING", "ALTER TABLE t UNSET TBLPROPERTIES ('a')"};
    server self = {socket(AF_INET, SOCK_STREAM, 0), *state};
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    assert_int_equal(bind(self.listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(self.listener, 8), 0);
    assert_int_equal(getsockname(self.listener, (struct sockaddr *)&address, &size), 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, serve, &self), 0);
    char uri[64];
    snprintf(uri, sizeof uri, "http://127.0.0.1:%d", ntohs(address.sin_port));
    for (size_t i = 0; i < sizeof statements / sizeof statements[0]; i++) {
        long spared = 0;
        while (survives(&self, uri, statements[i], spared))
            spared++;
        assert_true(spared > 3);
        assert_int_equal(self.commits, i > 0);
    }
    shutdown(self.listener, SHUT_RDWR);
    pthread_join(thread, NULL);
    close(self.listener);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_fails, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
