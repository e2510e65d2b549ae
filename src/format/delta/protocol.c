#include "format/delta/protocol.h"

#include "base/span.h"

const lch_delta_known_feature lch_delta_features[] = {
    {LCH_DELTA_APPEND_ONLY, "appendOnly", 1, 2},
    {LCH_DELTA_INVARIANTS, "invariants", 1, 2},
    {LCH_DELTA_CHECK_CONSTRAINTS, "checkConstraints", 1, 3},
    {LCH_DELTA_CHANGE_FEED, "changeDataFeed", 1, 4},
    {LCH_DELTA_GENERATED_COLUMNS, "generatedColumns", 1, 4},
    {LCH_DELTA_COLUMN_MAPPING, "columnMapping", 2, 5, "column mapping"},
    {LCH_DELTA_IDENTITY_COLUMNS, "identityColumns", 1, 6},
    {LCH_DELTA_DELETION_VECTORS, "deletionVectors", 3, 7, "deletion vectors"},
    {LCH_DELTA_TIMESTAMP_NTZ, "timestampNtz", 3, 7, "timestamps without a zone"},
    {LCH_DELTA_TYPE_WIDENING, "typeWidening", 3, 7, "type widening"},
    {LCH_DELTA_V2_CHECKPOINT, "v2Checkpoint", 3, 7, "v2 checkpoints"},
    {LCH_DELTA_VACUUM_CHECK, "vacuumProtocolCheck", 3, 7, "the protocol check for VACUUM"},
    {LCH_DELTA_COMMIT_TIMESTAMPS, "inCommitTimestamp", 1, 7},
    {LCH_DELTA_DOMAIN_METADATA, "domainMetadata", 1, 7},
    {LCH_DELTA_COLUMN_DEFAULTS, "allowColumnDefaults", 1, 7},
    {0}};

/* These are no obstacle either. The variant ones are often listed where no column has the type, so
 * it is such a column that is refused. */
static const char *const tolerated[] = {"typeWidening-preview", "variantType",
                                        "variantType-preview", "variantShredding",
                                        "variantShredding-preview"};

static const lch_delta_known_feature *feature_named(const char *name) {
    for (const lch_delta_known_feature *next = lch_delta_features; next->flag; next++)
        if (strcmp(next->name, name) == 0)
            return next;
    return NULL;
}

static bool is_listed(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

bool lch_delta_supports(const lch_delta_protocol *protocol, const char *name) {
    if (is_listed(protocol->reader_features, protocol->reader_feature_count, name) ||
        is_listed(protocol->writer_features, protocol->writer_feature_count, name))
        return true;
    if (protocol->reader_version == 2 && strcmp(name, "columnMapping") == 0)
        return true;
    const lch_delta_known_feature *known = feature_named(name);
    return known && protocol->writer_version >= known->writer_version &&
           protocol->writer_version < LCH_DELTA_LISTING_WRITER;
}

static const char *first_unknown(const char **names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!feature_named(names[i]) && !is_listed(tolerated, LCH_COUNT(tolerated), names[i]))
            return names[i];
    return NULL;
}

lochan_status lch_delta_check_readable(const lch_delta_protocol *protocol, lochan_error *err) {
    if (protocol->reader_version > LCH_DELTA_LISTING_READER)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "it needs Delta reader version %d, and Lochan has version %d: read it with "
                        "the engine that wrote it",
                        protocol->reader_version, LCH_DELTA_LISTING_READER);
    const char *unknown = first_unknown(protocol->reader_features, protocol->reader_feature_count);
    if (unknown)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "it needs the Delta reader feature '%.*s', which Lochan lacks: read it "
                        "with the engine that wrote it, or drop the feature there",
                        LCH_SHOW(lch_span_of(unknown)));
    return LOCHAN_OK;
}

lochan_status lch_delta_why_read_only(lch_arena *arena, const lch_delta_protocol *protocol,
                                      const char **out, lochan_error *err) {
    const char *unknown = first_unknown(protocol->writer_features, protocol->writer_feature_count);
    *out = NULL;
    if (protocol->writer_version > LCH_DELTA_LISTING_WRITER)
        LCH_NEED(*out = lch_arena_printf(arena,
                                         "it needs Delta writer version %d, and Lochan has version "
                                         "%d; write with the engine that made it",
                                         protocol->writer_version, LCH_DELTA_LISTING_WRITER));
    else if (unknown)
        LCH_NEED(*out = lch_arena_printf(arena,
                                         "it needs the Delta writer feature '%.*s', which Lochan "
                                         "lacks; write with the engine that made it, or drop the "
                                         "feature there",
                                         LCH_SHOW(lch_span_of(unknown))));
    return LOCHAN_OK;
}
