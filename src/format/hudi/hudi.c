#include "format/hudi/hudi.h"

#include "format/hudi/archive.h"
#include "format/hudi/carry.h"
#include "format/hudi/clean.h"
#include "format/hudi/log_rows.h"
#include "format/hudi/log_write.h"
#include "format/hudi/model.h"
#include "format/hudi/planning.h"
#include "format/hudi/schema_write.h"
#include "format/hudi/staging.h"
#include "format/hudi/stamp.h"
#include "format/hudi/writable.h"
#include "format/hudi/write.h"

static lochan_status detect(lch_context *ctx, const char *path, bool *found, lochan_error *err) {
    lch_arena arena = {0};
    const char *properties = NULL;
    lochan_status status = lch_hudi_find_properties(ctx, &arena, path, &properties, err);
    *found = properties != NULL;
    lch_arena_free(&arena);
    return status;
}

static lochan_status summary(lch_arena *arena, const lch_table *table, const lch_version *version,
                             lch_options *out, lochan_error *err) {
    (void)table;
    const lch_hudi_instant *instant = version->native;
    const struct {
        const char *key;
        int64_t count;
    } counts[] = {{"numFiles", (int64_t)instant->written_count},
                  {"numInserts", instant->inserts},
                  {"numUpdateWrites", instant->updates},
                  {"numDeletes", instant->deletes}};
    LCH_TRY(lch_options_set_all(out, arena, &instant->notes, err));
    LCH_TRY(lch_options_set(out, arena, "action", instant->action, err));
    for (size_t i = 0; i < LCH_COUNT(counts); i++) {
        char text[LCH_NUMBER_TEXT];
        text[lch_format_int64(text, counts[i].count)] = '\0';
        LCH_TRY(lch_options_set(out, arena, counts[i].key, text, err));
    }
    return LOCHAN_OK;
}

static const char *const own_properties[] = {LCH_HUDI_PARTITION_FIELDS,
                                             "hoodie.table.keygenerator.",
                                             LCH_HUDI_TIME_BASED,
                                             LCH_HUDI_HIVE_STYLE,
                                             LCH_HUDI_TABLE_ID,
                                             LCH_HUDI_NAME,
                                             "hoodie.database.name",
                                             LCH_HUDI_CREATE_SCHEMA,
                                             "hoodie.table.checksum",
                                             "hoodie.table.version",
                                             "hoodie.table.initial.version",
                                             "hoodie.table.metadata.",
                                             "hoodie.table.index.",
                                             "hoodie.timeline.",
                                             "hoodie.archivelog.",
                                             NULL};

static const lch_keyed_format keyed = {
    .begin = lch_hudi_begin,
    .end = lch_hudi_end,
    .place = lch_hudi_place,
    .stamp = lch_hudi_stamp,
    .write_log = lch_hudi_write_log,
    .archived_versions = lch_hudi_archived_versions,
};

const lch_format lch_hudi_format = {
    .name = "hudi",
    .listed_by_folder = true,
    .names_ignore_case = true,
    .nulls_empty_partitions = true,
    .lists_no_bounds = true,
    .own_properties = own_properties,
    .keyed = &keyed,
    .detect = detect,
    .load = lch_hudi_load,
    .stored_type = lch_hudi_stored_type,
    .widens = lch_hudi_widens,
    .create = lch_hudi_create,
    .plan = lch_hudi_plan,
    .read_log = lch_hudi_read_log,
    .write_policy = lch_hudi_write_policy,
    .stage = lch_hudi_stage,
    .publish = lch_hudi_publish,
    .has_landed = lch_hudi_has_landed,
    .summary = summary,
    .reachable_files = lch_hudi_reachable_files,
    .clean = lch_hudi_clean,
    .carry_table = lch_hudi_carry_table,
    .carry_slice = lch_hudi_carry_slice,
    .carry_overlay = lch_hudi_carry_overlay,
};
