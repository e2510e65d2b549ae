/* hoodie.properties: a table's version, type, keys and merge mode. */
#pragma once

#include "format/hudi/state.h"

#define LCH_HUDI_PROPERTIES LCH_HUDI_FOLDER "/hoodie.properties"

#define LCH_HUDI_TYPE "hoodie.table.type"
#define LCH_HUDI_NAME "hoodie.table.name"
#define LCH_HUDI_KEYS "hoodie.table.recordkey.fields"
#define LCH_HUDI_ORDERING "hoodie.table.ordering.fields"
#define LCH_HUDI_MERGE_MODE "hoodie.record.merge.mode"
#define LCH_HUDI_PARTITION_FIELDS "hoodie.table.partition.fields"
#define LCH_HUDI_GENERATOR "hoodie.table.keygenerator.type"
#define LCH_HUDI_HIVE_STYLE "hoodie.datasource.write.hive_style_partitioning"
#define LCH_HUDI_URL_ENCODE "hoodie.datasource.write.partitionpath.urlencode"
#define LCH_HUDI_TIME_BASED "hoodie.keygen.timebased."
#define LCH_HUDI_CREATE_SCHEMA "hoodie.table.create.schema"
#define LCH_HUDI_METADATA_PARTITIONS "hoodie.table.metadata.partitions"
#define LCH_HUDI_TABLE_ID "lochan.table.id"

/* Gives NULL if the folder has no such file. */
lochan_status lch_hudi_find_properties(lch_context *ctx, lch_arena *arena, const char *location,
                                       const char **path, lochan_error *err);

typedef struct {
    const char *path; /* NULL if the folder has none */
    lch_span text;
    lch_options values;
} lch_hudi_property_file;

lochan_status lch_hudi_read_properties(lch_context *ctx, lch_arena *arena, const char *location,
                                       lch_hudi_property_file *out, lochan_error *err);
void lch_hudi_format_properties(lch_buffer *out, const lch_options *properties);

/* Sets the table's version and how it merges, from its properties. Refuses what cannot be read. */
lochan_status lch_hudi_apply_properties(lch_table *table, lochan_error *err);

/* The property that asks for a way of merging that Lochan does not have, or NULL. */
const char *lch_hudi_custom_merge(const lch_table *table);

bool lch_hudi_merges_on_read(const lch_table *table);

/* Whether the key generator is Hudi's own of a type such as "SIMPLE". */
bool lch_hudi_has_generator(const lch_table *table, const char *type);

/* A missing property is empty. */
const char *lch_hudi_property(const lch_table *table, const char *key);
bool lch_hudi_property_is(const lch_table *table, const char *key, const char *word);
lochan_status lch_hudi_property_list(lch_arena *arena, const lch_table *table, const char *key,
                                     const char ***items, size_t *count, lochan_error *err);
