#include "storage/s3/request.h"

#include <expat.h>
#include <limits.h>

#define LONGEST_ELEMENT 256 /* all the names from the root down; S3's take under 100 */

typedef struct {
    XML_Parser parser;
    lch_xml_visitor *visit;
    void *state;
    char element[LONGEST_ELEMENT]; /* starts with a slash */
    lch_buffer text;
    lochan_status status;
    lochan_error *err;
} reader;

static lochan_status not_xml(lochan_error *err) {
    return lch_fail(err, LOCHAN_IO, "the reply is not S3's XML; check the endpoint");
}

static void stop(reader *self, lochan_status status) {
    self->status = status;
    if (status != LOCHAN_OK)
        XML_StopParser(self->parser, XML_FALSE);
}

static void on_start(void *state, const char *name, const char **attributes) {
    (void)attributes;
    reader *self = state;
    size_t size = strlen(self->element);
    if (size + strlen(name) + 2 > sizeof self->element) {
        stop(self, not_xml(self->err));
        return;
    }
    self->element[size] = '/';
    memcpy(self->element + size + 1, name, strlen(name) + 1);
    self->text.size = 0;
}

static void on_text(void *state, const char *text, int size) {
    lch_buffer_add(&((reader *)state)->text, text, (size_t)size);
}

static void on_end(void *state, const char *name) {
    (void)name;
    reader *self = state;
    if (self->status != LOCHAN_OK)
        return;
    stop(self, self->text.failed ? lch_no_memory(self->err)
                                 : self->visit(self->state, self->element + 1,
                                               lch_buffer_span(&self->text), self->err));
    *strrchr(self->element, '/') = '\0';
    self->text.size = 0;
}

/* Only a document type could declare entities that multiply. */
static void on_doctype(void *state, const char *name, const char *system, const char *public,
                       int has_subset) {
    (void)name, (void)system, (void)public, (void)has_subset;
    stop(state, not_xml(((reader *)state)->err));
}

lochan_status lch_xml_read(lch_span document, lch_xml_visitor *visit, void *state,
                           lochan_error *err) {
    static const XML_Memory_Handling_Suite allocator = {lch_alloc, lch_realloc, lch_free};
    reader self = {XML_ParserCreate_MM(NULL, &allocator, NULL), visit, state, .err = err};
    LCH_NEED(self.parser);
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, on_start, on_end);
    XML_SetCharacterDataHandler(self.parser, on_text);
    XML_SetStartDoctypeDeclHandler(self.parser, on_doctype);
    /* S3 keeps a slow reply alive with spaces, which may come before the declaration. */
    document = lch_span_trim(document);
    if (!XML_Parse(self.parser, document.data, (int)LCH_MIN(document.size, INT_MAX), true) &&
        self.status == LOCHAN_OK)
        self.status = XML_GetErrorCode(self.parser) == XML_ERROR_NO_MEMORY ? lch_no_memory(err)
                                                                           : not_xml(err);
    XML_ParserFree(self.parser);
    lch_buffer_free(&self.text);
    return self.status;
}

typedef struct {
    lch_arena *arena;
    const char *element, *found;
} search;

static lochan_status keep_first(void *state, const char *element, lch_span text,
                                lochan_error *err) {
    search *self = state;
    if (!self->found && strcmp(element, self->element) == 0)
        LCH_NEED(self->found = lch_arena_text(self->arena, text));
    return LOCHAN_OK;
}

lochan_status lch_xml_find(lch_arena *arena, lch_span document, const char *element,
                           const char **out, lochan_error *err) {
    search self = {arena, element};
    lochan_error reason;
    lochan_status status =
        document.size ? lch_xml_read(document, keep_first, &self, &reason) : LOCHAN_OK;
    *out = self.found ? self.found : "";
    return LCH_GOT(status != LOCHAN_NO_MEMORY);
}

void lch_xml_escape(lch_buffer *out, const char *text) {
    for (; *text; text++) {
        if (strchr("&<>\r\n\t", *text))
            lch_buffer_printf(out, "&#%d;", *text);
        else
            lch_buffer_byte(out, *text);
    }
}
