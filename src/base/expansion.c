#include "base/expansion.h"

#define MEGABYTES(count) ((size_t)(count) << 20)

static const struct {
    const char *name;
    size_t always, most;
} kinds[] = {
    /* Pages have about 1 MB, but some writers look at the size only every thousand values. */
    [LCH_PARQUET_PAGE] = {"Parquet page", MEGABYTES(256), MEGABYTES(2048)},
    /* Blocks have about 64 KB, unless one record is larger. */
    [LCH_AVRO_BLOCK] = {"block of Avro", MEGABYTES(64), MEGABYTES(1024)},
    /* All its blocks together, since what they hold is kept. */
    [LCH_MANIFEST] = {"manifest", MEGABYTES(64), SIZE_MAX},
    /* Those of very old tables reach a few hundred megabytes. Parsed, JSON takes far more. */
    [LCH_METADATA_FILE] = {"metadata file", MEGABYTES(16), MEGABYTES(1024)},
    /* It may hold a metadata file. */
    [LCH_HTTP_REPLY] = {"reply", MEGABYTES(16), MEGABYTES(2048)},
};

size_t lch_expansion_limit(lch_block_kind kind, size_t stored) {
    if (stored > kinds[kind].most / LCH_MAX_EXPANSION)
        return kinds[kind].most;
    return LCH_MAX(stored * LCH_MAX_EXPANSION, kinds[kind].always);
}

lochan_status lch_check_expansion(lch_block_kind kind, size_t stored, size_t plain,
                                  lochan_error *err) {
    size_t limit = lch_expansion_limit(kind, stored);
    if (plain <= limit)
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "a compressed %s of %zu bytes holds %zu, over the limit of %zu MB for that "
                    "size: write shorter values, or leave them uncompressed",
                    kinds[kind].name, stored, plain, limit >> 20);
}
