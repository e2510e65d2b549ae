#include "format/delta/properties.h"

#include "expr/parser.h"
#include "format/delta/state.h"
#include "format/delta/write.h"

#define FEATURE_PREFIX "delta.feature."
#define CODEC "delta.parquet.compression.codec"
#define CHECKPOINT_POLICY "delta.checkpointPolicy"
#define RETENTION "delta.deletedFileRetentionDuration"
#define LOG_RETENTION "delta.logRetentionDuration"
#define CLEAN_LOG "delta.enableExpiredLogCleanup"
#define TARGET_SIZE "delta.targetFileSize"

#define DEFAULT_TARGET_BYTES (INT64_C(512) << 20)
#define MINUTE_MS INT64_C(60000)
#define DAY_MS (MINUTE_MS * 60 * 24)

typedef enum { TEXT, FLAG, NUMBER, INTERVAL, SIZE, CHOICE, COLUMNS, INTERNAL, LACKING } value_kind;

typedef struct {
    const char *key;
    value_kind kind;
    unsigned feature;       /* FLAG: what it turns on */
    int64_t least;          /* NUMBER */
    const char *choices[3]; /* CHOICE */
} known_property;

static const known_property known_properties[] = {
    {"delta.appendOnly", FLAG, LCH_DELTA_APPEND_ONLY},
    {"delta.enableChangeDataFeed", FLAG, LCH_DELTA_CHANGE_FEED},
    {LCH_DELTA_USE_VECTORS, FLAG, LCH_DELTA_DELETION_VECTORS},
    {LCH_DELTA_USE_WIDENING, FLAG, LCH_DELTA_TYPE_WIDENING},
    {LCH_DELTA_USE_COMMIT_TIMES, FLAG, LCH_DELTA_COMMIT_TIMESTAMPS},
    {LCH_DELTA_MAPPING_MODE, CHOICE, .choices = {"none", "name", "id"}},
    {CHECKPOINT_POLICY, CHOICE, .choices = {"classic", "v2"}},
    {LCH_DELTA_CHECKPOINT_INTERVAL, NUMBER, .least = 1},
    {LCH_DELTA_STATS_AS_JSON, FLAG},
    {LCH_DELTA_STATS_AS_STRUCT, FLAG},
    {LCH_DELTA_INDEXED_COUNT, NUMBER, .least = -1},
    {LCH_DELTA_INDEXED_COLUMNS, COLUMNS},
    {RETENTION, INTERVAL},
    {LOG_RETENTION, INTERVAL},
    {CLEAN_LOG, FLAG},
    {TARGET_SIZE, SIZE},
    {CODEC, TEXT},

    /* Kept for other engines. */
    {"delta.autoOptimize", FLAG},
    {"delta.autoOptimize.autoCompact", TEXT},
    {"delta.autoOptimize.optimizeWrite", FLAG},
    {"delta.checkpointRetentionDuration", INTERVAL},
    {"delta.compatibility.symlinkFormatManifest.enabled", FLAG},
    {"delta.dataSkippingStringPrefixLength", NUMBER},
    {"delta.isolationLevel", TEXT},
    {"delta.parquet.format.version", TEXT},
    {"delta.randomizeFilePrefixes", FLAG},
    {"delta.randomPrefixLength", NUMBER, .least = 1},
    {"delta.setTransactionRetentionDuration", INTERVAL},
    {"delta.tuneFileSizesForRewrites", FLAG},

    {LCH_DELTA_MAX_COLUMN_ID, INTERNAL},
    {LCH_DELTA_COMMIT_TIMES_VERSION, INTERNAL},
    {LCH_DELTA_COMMIT_TIMES_START, INTERNAL},

    {"delta.enableIcebergCompatV1", LACKING},
    {"delta.enableIcebergCompatV2", LACKING},
    {"delta.enableRowTracking", LACKING},
    {"delta.enableVariantShredding", LACKING},
    {"delta.universalFormat.enabledFormats", LACKING},
};

static const known_property *find_known(const char *key) {
    for (size_t i = 0; i < LCH_COUNT(known_properties); i++)
        if (lch_span_is(lch_span_of(key), known_properties[i].key))
            return &known_properties[i];
    return NULL;
}

static bool has_prefix(const char *key, const char *prefix) {
    return lch_span_is((lch_span){key, strnlen(key, strlen(prefix))}, prefix);
}

static bool is_set_to(const lch_options *configuration, const char *key, const char *value) {
    return lch_span_is(lch_span_of(lch_options_get(configuration, key, "")), value);
}

bool lch_delta_is_on(const lch_options *configuration, const char *key) {
    return is_set_to(configuration, key, "true");
}

static lch_span take_word(lch_span *text) {
    *text = lch_span_trim(*text);
    const char *space = memchr(text->data, ' ', text->size);
    lch_span word = {text->data, space ? (size_t)(space - text->data) : text->size};
    *text = (lch_span){text->data + word.size, text->size - word.size};
    return word;
}

/* The length of a unit in microseconds, or 0. Months have no fixed one. */
static int64_t unit_length(lch_span word) {
    static const struct {
        const char *name;
        int64_t micros;
    } units[] = {{"microsecond", 1},           {"millisecond", 1000},       {"second", 1000000},
                 {"minute", 1000 * MINUTE_MS}, {"hour", 60000 * MINUTE_MS}, {"day", 1000 * DAY_MS},
                 {"week", 7000 * DAY_MS}};
    word.size -= word.size && (word.data[word.size - 1] | 0x20) == 's';
    for (size_t i = 0; i < LCH_COUNT(units); i++)
        if (lch_span_is(word, units[i].name))
            return units[i].micros;
    return 0;
}

/* "interval 1 week", or "2 days 12 hours". */
static lochan_status parse_interval(const char *key, const char *value, int64_t *milliseconds,
                                    lochan_error *err) {
    lch_span text = lch_span_of(value), word = take_word(&text);
    if (lch_span_is(word, "interval"))
        word = take_word(&text);
    int64_t total = 0;
    do {
        int64_t count, unit = unit_length(take_word(&text));
        if (!lch_parse_int64(word, &count) || count < 0 || !unit ||
            __builtin_mul_overflow(count, unit, &count) ||
            __builtin_add_overflow(total, count, &total))
            return lch_fail(err, LOCHAN_INVALID,
                            "%s is \"%s\", not a span of time such as 'interval 7 days'", key,
                            value);
        word = take_word(&text);
    } while (word.size);
    *milliseconds = total / 1000;
    return LOCHAN_OK;
}

static lochan_status parse_size(const char *key, const char *value, int64_t *bytes,
                                lochan_error *err) {
    if (!lch_parse_size(lch_span_of(value), bytes) || *bytes < 1)
        return lch_fail(err, LOCHAN_INVALID, "%s is \"%s\", not a size such as 128mb", key, value);
    return LOCHAN_OK;
}

static lochan_status parse_number(lch_option property, int64_t least, int64_t most, int32_t *out,
                                  lochan_error *err) {
    int64_t number;
    if (!lch_parse_int64(lch_span_of(property.value), &number) || number < least || number > most)
        return lch_fail(err, LOCHAN_INVALID, "%s is \"%s\", not a whole number from %d to %d",
                        property.key, property.value, (int)least, (int)most);
    *out = (int32_t)number;
    return LOCHAN_OK;
}

static lochan_status choose(const char *const choices[3], lch_option *property, lochan_error *err) {
    for (size_t i = 0; i < 3 && choices[i]; i++) {
        if (lch_span_is(lch_span_of(property->value), choices[i])) {
            property->value = choices[i];
            return LOCHAN_OK;
        }
    }
    return lch_fail(err, LOCHAN_INVALID, "%s is \"%s\", not %s or %s%s%s", property->key,
                    property->value, choices[0], choices[1], choices[2] ? " or " : "",
                    choices[2] ? choices[2] : "");
}

lochan_status lch_delta_column_list(lch_arena *arena, const char *text, const lch_expr ***paths,
                                    size_t *count, lochan_error *err) {
    lch_parser parser;
    lch_parser_init(&parser, arena, lch_span_of(text));
    *paths = NULL;
    *count = 0;
    while (parser.token.kind != LCH_TOKEN_END) {
        const char **names;
        size_t depth;
        if (*count)
            LCH_TRY(lch_expect(&parser, ",", err));
        LCH_TRY(lch_expect_path(&parser, "a column's name", &names, &depth, err));
        const lch_expr *path = lch_expr_path(arena, names, depth);
        LCH_NEED(path);
        LCH_PUSH(arena, *paths, *count, path);
    }
    return LOCHAN_OK;
}

static lochan_status check_value(lch_arena *arena, const known_property *known,
                                 lch_option *property, lochan_error *err) {
    static const char *const flags[3] = {"true", "false"};
    const lch_expr **paths;
    size_t count;
    int64_t amount;
    int32_t number;
    switch (known->kind) {
    case FLAG:
        return choose(flags, property, err);
    case CHOICE:
        return choose(known->choices, property, err);
    case NUMBER:
        return parse_number(*property, known->least, INT32_MAX, &number, err);
    case INTERVAL:
        return parse_interval(property->key, property->value, &amount, err);
    case SIZE:
        return parse_size(property->key, property->value, &amount, err);
    case COLUMNS:
        return lch_error_at(err, lch_delta_column_list(arena, property->value, &paths, &count, err),
                            "%s", property->key);
    case LACKING:
        if (!*property->value || lch_span_is(lch_span_of(property->value), "false"))
            return LOCHAN_OK;
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "Lochan does not write the Delta feature that %s turns on", property->key);
    default:
        return LOCHAN_OK;
    }
}

static lochan_status ask_for_feature(lch_option property, lch_delta_needs *needs,
                                     lochan_error *err) {
    static const char *const states[3] = {"supported", "enabled"};
    const char *name = property.key + strlen(FEATURE_PREFIX);
    unsigned feature = lch_delta_feature_named(name);
    if (!feature)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Lochan does not write the Delta feature %s",
                        name);
    needs->features |= feature;
    return choose(states, &property, err);
}

lochan_status lch_delta_set_property(lch_arena *arena, lch_options *configuration,
                                     lch_option property, lch_delta_needs *needs,
                                     lochan_error *err) {
    if (lch_span_is(lch_span_of(property.key), "delta.minReaderVersion"))
        return parse_number(property, 1, 3, &needs->reader_version, err);
    if (lch_span_is(lch_span_of(property.key), "delta.minWriterVersion"))
        return parse_number(property, 1, 7, &needs->writer_version, err);
    if (has_prefix(property.key, FEATURE_PREFIX))
        return ask_for_feature(property, needs, err);
    if (has_prefix(property.key, LCH_DELTA_CONSTRAINT))
        return lch_fail(err, LOCHAN_INVALID,
                        "%s cannot be set as a property: use ALTER TABLE ... ADD CONSTRAINT",
                        property.key);
    const known_property *known = find_known(property.key);
    if (!known && has_prefix(property.key, "delta."))
        return lch_fail(err, LOCHAN_INVALID,
                        "%s is no Delta property that Lochan knows: check its spelling",
                        property.key);
    /* They come along when the properties of another table are copied. */
    if (known && known->kind == INTERNAL)
        return LOCHAN_OK;
    if (known) {
        property.key = known->key;
        LCH_TRY(check_value(arena, known, &property, err));
    }
    return lch_options_set(configuration, arena, property.key, property.value, err);
}

void lch_delta_unset_property(lch_options *configuration, const char *key) {
    const known_property *known = find_known(key);
    if (!known || known->kind != INTERNAL)
        lch_options_remove(configuration, known ? known->key : key);
}

unsigned lch_delta_configured_features(const lch_options *configuration) {
    unsigned features =
        is_set_to(configuration, CHECKPOINT_POLICY, "v2") ? LCH_DELTA_V2_CHECKPOINT : 0;
    for (size_t i = 0; i < configuration->count; i++) {
        const char *key = configuration->items[i].key;
        const known_property *known = find_known(key);
        if (known && lch_delta_is_on(configuration, key))
            features |= known->feature;
        if (has_prefix(key, LCH_DELTA_CONSTRAINT))
            features |= LCH_DELTA_CHECK_CONSTRAINTS;
    }
    return features;
}

static const char *codec_of(const lch_options *configuration) {
    if (is_set_to(configuration, CODEC, "none"))
        return "uncompressed";
    return is_set_to(configuration, CODEC, "lz4_raw") ? "lz4"
                                                      : lch_options_get(configuration, CODEC, NULL);
}

lochan_status lch_delta_write_policy(const lch_table *table, lch_write_policy *out,
                                     lochan_error *err) {
    const lch_options *properties = &table->properties;
    bool by_overlay = table->can.delete_positions;
    *out = (lch_write_policy){
        .parquet.codec = codec_of(properties),
        .target_file_bytes = DEFAULT_TARGET_BYTES,
        .delete_by_overlay = by_overlay,
        .update_by_overlay = by_overlay,
        .merge_by_overlay = by_overlay,
        .retention_ms = -1,
        .min_versions = 1,
        .owns_files = true,
        .commit_timeout_ms = 30 * MINUTE_MS,
    };
    const char *size = lch_options_get(properties, TARGET_SIZE, NULL);
    if (size)
        LCH_TRY(parse_size(TARGET_SIZE, size, &out->target_file_bytes, err));
    const char *retention = lch_options_get(properties, RETENTION, NULL);
    return retention ? parse_interval(RETENTION, retention, &out->retention_ms, err) : LOCHAN_OK;
}

lochan_status lch_delta_log_retention(const lch_options *configuration, int64_t *out,
                                      lochan_error *err) {
    *out = -1;
    if (lch_options_get(configuration, CLEAN_LOG, NULL) &&
        !lch_delta_is_on(configuration, CLEAN_LOG))
        return LOCHAN_OK;
    return parse_interval(LOG_RETENTION, lch_options_get(configuration, LOG_RETENTION, "30 days"),
                          out, err);
}
