#include "format/delta/protocol.h"

#include "base/span.h"

#define READER_LISTS_FEATURES 3
#define WRITER_LISTS_FEATURES 7

typedef struct {
    const char *name;
    int32_t implied_from; /* the writer version, or 0 */
} feature;

/* The features that Lochan has. The variant ones are often listed where no column has the type, so
 * it is such a column that is refused. */
static const feature features[] = {
    {"appendOnly", 2},        {"invariants", 2},
    {"checkConstraints", 3},  {"changeDataFeed", 4},
    {"generatedColumns", 4},  {"columnMapping", 5},
    {"identityColumns", 6},   {"allowColumnDefaults", 0},
    {"deletionVectors", 0},   {"domainMetadata", 0},
    {"inCommitTimestamp", 0}, {"timestampNtz", 0},
    {"typeWidening", 0},      {"typeWidening-preview", 0},
    {"v2Checkpoint", 0},      {"vacuumProtocolCheck", 0},
    {"variantType", 0},       {"variantType-preview", 0},
    {"variantShredding", 0},  {"variantShredding-preview", 0},
};

static const feature *feature_named(const char *name) {
    for (size_t i = 0; i < LCH_COUNT(features); i++)
        if (strcmp(features[i].name, name) == 0)
            return &features[i];
    return NULL;
}

static bool is_listed(const char **names, size_t count, const char *name) {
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
    const feature *known = feature_named(name);
    return known && known->implied_from && protocol->writer_version >= known->implied_from &&
           protocol->writer_version < WRITER_LISTS_FEATURES;
}

static const char *first_unknown(const char **names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!feature_named(names[i]))
            return names[i];
    return NULL;
}

lochan_status lch_delta_check_readable(const lch_delta_protocol *protocol, lochan_error *err) {
    if (protocol->reader_version > READER_LISTS_FEATURES)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "it needs Delta reader version %d, and Lochan has version %d: read it with "
                        "the engine that wrote it",
                        protocol->reader_version, READER_LISTS_FEATURES);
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
    if (protocol->writer_version > WRITER_LISTS_FEATURES)
        LCH_NEED(*out = lch_arena_printf(arena,
                                         "it needs Delta writer version %d, and Lochan has version "
                                         "%d; write with the engine that made it",
                                         protocol->writer_version, WRITER_LISTS_FEATURES));
    else if (unknown)
        LCH_NEED(*out = lch_arena_printf(arena,
                                         "it needs the Delta writer feature '%.*s', which Lochan "
                                         "lacks; write with the engine that made it, or drop the "
                                         "feature there",
                                         LCH_SHOW(lch_span_of(unknown))));
    return LOCHAN_OK;
}
