#include "format/delta/features.h"

unsigned lch_delta_feature_named(const char *name) {
    for (const lch_delta_known_feature *next = lch_delta_features; next->flag; next++)
        if (lch_span_is(lch_span_of(name), next->name))
            return next->flag;
    return 0;
}

unsigned lch_delta_features_of(const lch_delta_protocol *protocol) {
    unsigned flags =
        lch_delta_supports(protocol, "typeWidening-preview") ? LCH_DELTA_TYPE_WIDENING : 0;
    for (const lch_delta_known_feature *next = lch_delta_features; next->flag; next++)
        if (lch_delta_supports(protocol, next->name))
            flags |= next->flag;
    return flags;
}

static lochan_status list_once(lch_arena *arena, const char ***names, size_t *count,
                               const char *name, lochan_error *err) {
    for (size_t i = 0; i < *count; i++)
        if (strcmp((*names)[i], name) == 0)
            return LOCHAN_OK;
    LCH_PUSH(arena, *names, *count, name);
    return LOCHAN_OK;
}

/* What the older versions implied is listed too, since earlier commits may have used it. */
static lochan_status list_features(lch_arena *arena, const lch_delta_protocol *present,
                                   unsigned added, lch_delta_protocol *out, lochan_error *err) {
    for (size_t i = 0; i < present->reader_feature_count; i++)
        LCH_PUSH(arena, out->reader_features, out->reader_feature_count,
                 present->reader_features[i]);
    for (size_t i = 0; i < present->writer_feature_count; i++)
        LCH_PUSH(arena, out->writer_features, out->writer_feature_count,
                 present->writer_features[i]);
    for (const lch_delta_known_feature *next = lch_delta_features; next->flag; next++) {
        if (!(added & next->flag) && !lch_delta_supports(present, next->name))
            continue;
        LCH_TRY(
            list_once(arena, &out->writer_features, &out->writer_feature_count, next->name, err));
        if (next->reader_version > 1 && out->reader_version == LCH_DELTA_LISTING_READER)
            LCH_TRY(list_once(arena, &out->reader_features, &out->reader_feature_count, next->name,
                              err));
    }
    return LOCHAN_OK;
}

lochan_status lch_delta_protocol_for(lch_arena *arena, const lch_delta_protocol *present,
                                     lch_delta_needs needs, const lch_delta_protocol **out,
                                     lochan_error *err) {
    /* Writer version 1 would not oblige other writers to respect NOT NULL. */
    static const lch_delta_protocol first = {.reader_version = 1, .writer_version = 2};
    *out = present = present ? present : &first;
    unsigned added = needs.features & ~lch_delta_features_of(present);
    int32_t reader = LCH_MAX(present->reader_version, needs.reader_version);
    int32_t writer = LCH_MAX(present->writer_version, needs.writer_version);
    for (const lch_delta_known_feature *next = lch_delta_features; next->flag; next++) {
        reader = LCH_MAX(reader, needs.features & next->flag ? next->reader_version : 1);
        writer = LCH_MAX(writer, needs.features & next->flag ? next->writer_version : 1);
    }
    if (!added && reader == present->reader_version && writer == present->writer_version)
        return LOCHAN_OK;
    if (reader == LCH_DELTA_LISTING_READER)
        writer = LCH_DELTA_LISTING_WRITER;
    bool maps = (added & LCH_DELTA_COLUMN_MAPPING) ||
                (present->writer_version < writer && lch_delta_supports(present, "columnMapping"));
    if (writer == LCH_DELTA_LISTING_WRITER && maps)
        reader = LCH_DELTA_LISTING_READER;
    lch_delta_protocol *raised;
    LCH_NEW(arena, raised, 1);
    *raised = (lch_delta_protocol){.reader_version = reader, .writer_version = writer};
    *out = raised;
    return writer == LCH_DELTA_LISTING_WRITER ? list_features(arena, present, added, raised, err)
                                              : LOCHAN_OK;
}

void lch_delta_announce_features(lch_context *ctx, const char *label,
                                 const lch_delta_protocol *before,
                                 const lch_delta_protocol *after) {
    unsigned added = lch_delta_features_of(after) & ~lch_delta_features_of(before);
    for (const lch_delta_known_feature *next = lch_delta_features; next->flag; next++)
        if (next->title && (added & next->flag))
            lch_notice(ctx,
                       "%s now uses %s, so older readers without the Delta feature %s will no "
                       "longer open it",
                       label, next->title, next->name);
}
