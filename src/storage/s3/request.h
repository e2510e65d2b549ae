/* One signed request to S3, and the XML of its reply. */
#pragma once

#include "storage/s3/settings.h"

/* Holds an id with which a writer knows its object again. */
#define LCH_S3_WRITER_HEADER "x-amz-meta-lochan-write"
#define LCH_S3_CHECKSUM_HEADER "x-amz-checksum-crc32"

typedef struct {
    const char *verb; /* for errors: "cannot <verb> <path>" */
    const char *method, *path;
    bool on_bucket;         /* the path only chooses the bucket and the credentials */
    const char *query;      /* as it is signed: sorted and escaped, with "=" after each name */
    const char *headers[3]; /* any may be NULL */
    lch_span body;          /* that of a PUT gets a checksum */
    char *into;             /* as in lch_http_request */
    size_t into_size;
    const atomic_bool *abandoned;
    int expected[3]; /* statuses other than 2xx that are no failure */
    bool cleans_up;  /* it is still tried, briefly, after the call was cancelled */
} lch_s3_request;

typedef struct {
    lch_http_reply http;
    const char *code; /* of S3's error, such as NoSuchKey, or "" */
} lch_s3_reply;

lochan_status lch_s3_send(lch_context *ctx, lch_arena *arena, const lch_s3_request *request,
                          lch_s3_reply *reply, lochan_error *err);

/* For a reply that S3 would not give. */
lochan_status lch_s3_bad_reply(const lch_s3_request *request, lochan_error *err);

/* These give NULL when memory runs out. */
char *lch_s3_checksum_header(lch_arena *arena, lch_span body);
char *lch_s3_escape(lch_arena *arena, const char *text);

/* Calls `visit` at the end of each element, with the names from the root down, as in
 * "Error/Code", and the text since the last tag. */
typedef lochan_status lch_xml_visitor(void *state, const char *element, lch_span text,
                                      lochan_error *err);
lochan_status lch_xml_read(lch_span document, lch_xml_visitor *visit, void *state,
                           lochan_error *err);

/* The text of the first such element, or "" if there is none or the document is not XML. */
lochan_status lch_xml_find(lch_arena *arena, lch_span document, const char *element,
                           const char **out, lochan_error *err);

void lch_xml_escape(lch_buffer *out, const char *text);
