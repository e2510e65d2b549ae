#include "format/delta/definition.h"

#include "base/system.h"
#include "expr/expr.h"
#include "format/delta/actions_write.h"
#include "format/delta/adopt.h"
#include "format/delta/properties.h"
#include "format/delta/protocol.h"
#include "format/delta/schema_write.h"
#include "table/partition_columns.h"

typedef struct {
    lch_arena *arena;
    const lch_table *table;
    const lch_delta_layout *before; /* NULL for a new table */
    bool starts_afresh;
    lch_field *schema;
    lch_delta_metadata metadata;
    lch_delta_needs needs;
} draft;

lochan_status lch_delta_metadata_copy(lch_arena *arena, const lch_delta_metadata *metadata,
                                      lch_delta_metadata *out, lochan_error *err) {
    *out = *metadata;
    lch_options *copy = &out->configuration;
    *copy = (lch_options){0};
    for (size_t i = 0; i < metadata->configuration.count; i++)
        LCH_PUSH(arena, copy->items, copy->count, metadata->configuration.items[i]);
    return LOCHAN_OK;
}

/* These describe the log, the folder or the names that were ever given, so they outlast a
 * definition. */
static lochan_status keep_lasting(draft *self, lochan_error *err) {
    static const char *const keys[] = {LCH_DELTA_MAX_COLUMN_ID, LCH_DELTA_USE_COMMIT_TIMES,
                                       LCH_DELTA_COMMIT_TIMES_VERSION, LCH_DELTA_COMMIT_TIMES_START,
                                       LCH_DELTA_SEPARATE_DATA};
    lch_options *configuration = &self->metadata.configuration;
    for (size_t i = 0; i < LCH_COUNT(keys); i++) {
        const char *value = lch_options_get(&self->before->metadata->configuration, keys[i], NULL);
        if (value)
            LCH_TRY(lch_options_set(configuration, self->arena, keys[i], value, err));
        else if (strcmp(keys[i], LCH_DELTA_MAX_COLUMN_ID) != 0)
            lch_options_remove(configuration, keys[i]);
    }
    return LOCHAN_OK;
}

static lochan_status start_metadata(draft *self, lochan_error *err) {
    lch_delta_metadata *metadata = &self->metadata;
    if (!self->before) {
        char id[LCH_UUID_TEXT];
        lch_uuid_new(id);
        metadata->created_ms = lch_wall_clock_ms();
        return LCH_GOT(metadata->id = lch_arena_string(self->arena, id));
    }
    LCH_TRY(lch_delta_metadata_copy(self->arena, self->before->metadata, metadata, err));
    if (!self->starts_afresh)
        return LOCHAN_OK;
    metadata->description = NULL;
    metadata->configuration = (lch_options){0};
    return keep_lasting(self, err);
}

static lochan_status edit_properties(draft *self, const lch_change *change, lochan_error *err) {
    lch_delta_metadata *metadata = &self->metadata;
    for (size_t i = 0; i < change->unset_properties.count; i++) {
        const char *key = change->unset_properties.items[i].key;
        if (strcmp(key, "comment") == 0)
            metadata->description = NULL;
        lch_delta_unset_property(&metadata->configuration, key);
    }
    for (size_t i = 0; i < change->set_properties.count; i++) {
        lch_option property = change->set_properties.items[i];
        if (strcmp(property.key, "comment") == 0)
            metadata->description = property.value;
        else
            LCH_TRY(lch_delta_set_property(self->arena, &metadata->configuration, property,
                                           &self->needs, err));
    }
    return LOCHAN_OK;
}

static lochan_status edit_constraint(draft *self, const lch_constraint *edit, lochan_error *err) {
    lch_options *configuration = &self->metadata.configuration;
    char *key = lch_arena_printf(self->arena, LCH_DELTA_CONSTRAINT "%s", edit->name);
    LCH_NEED(key);
    for (char *letter = key; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    if (edit->condition)
        return lch_options_set(configuration, self->arena, key, edit->condition, err);
    for (size_t i = 0; i < configuration->count; i++) {
        if (lch_span_is(lch_span_of(configuration->items[i].key), key)) {
            lch_options_remove(configuration, configuration->items[i].key);
            return LOCHAN_OK;
        }
    }
    if (self->starts_afresh)
        return LOCHAN_OK;
    return lch_fail(
        err, LOCHAN_UNSUPPORTED,
        "%s is an invariant in the table's schema, and only replacing the table drops it",
        edit->name);
}

static lochan_status edit_partitioning(draft *self, const lch_change *change, lochan_error *err) {
    const lch_table *table = self->table;
    if (change->spec && !self->starts_afresh && !change->rewrites_rows)
        return lch_fail(
            err, LOCHAN_UNSUPPORTED,
            "Delta cannot change a table's partitioning in place: use CREATE OR REPLACE "
            "TABLE ... AS SELECT, or lochan convert TABLE --to iceberg");
    int32_t last_id = LCH_MAX(table->last_field_id, lch_field_max_id(self->schema));
    return lch_partition_columns(self->arena, "Delta", change->spec ? change->spec : table->spec,
                                 last_id, self->schema, &self->metadata.partition_columns,
                                 &self->metadata.partition_count, err);
}

/* Files know a column by its name, so without mapping none can be renamed or dropped. */
static lochan_status choose_mapping(draft *self, const lch_change *change, bool *mapped,
                                    lochan_error *err) {
    static const char *const modes[] = {"none", "name", "id"};
    lch_options *configuration = &self->metadata.configuration;
    lch_delta_mapping old = self->before ? self->before->mapping : LCH_DELTA_UNMAPPED;
    const char *mode = NULL;
    for (size_t i = 0; i < change->set_properties.count; i++)
        if (lch_span_is(lch_span_of(change->set_properties.items[i].key), LCH_DELTA_MAPPING_MODE))
            mode = lch_options_get(configuration, LCH_DELTA_MAPPING_MODE, NULL);
    bool is_legal = !mode || self->starts_afresh || strcmp(mode, modes[old]) == 0 ||
                    (old == LCH_DELTA_UNMAPPED && strcmp(mode, "name") == 0);
    if (!is_legal)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        LCH_DELTA_MAPPING_MODE " cannot go from %s to %s while the files stay: use "
                                               "CREATE OR REPLACE TABLE ... AS SELECT",
                        modes[old], mode);
    mode = mode ? mode : modes[old];
    if (strcmp(mode, "none") == 0 && !self->starts_afresh && !change->rewrites_rows &&
        lch_delta_loses_names(self->table->schema, self->schema))
        mode = "name";
    *mapped = strcmp(mode, "none") != 0;
    if (!*mapped) {
        lch_options_remove(configuration, LCH_DELTA_MAPPING_MODE);
        return LOCHAN_OK;
    }
    self->needs.features |= LCH_DELTA_COLUMN_MAPPING;
    return lch_options_set(configuration, self->arena, LCH_DELTA_MAPPING_MODE, mode, err);
}

static lochan_status edit_schema(draft *self, const lch_change *change, lochan_error *err) {
    lch_options *configuration = &self->metadata.configuration;
    lch_delta_schema_writer writer = {.before = self->starts_afresh ? NULL : self->before,
                                      .table_id = self->metadata.id};
    LCH_TRY(choose_mapping(self, change, &writer.mapped, err));
    LCH_TRY(
        lch_options_int(configuration, LCH_DELTA_MAX_COLUMN_ID, 0, &writer.last_column_id, err));
    if (self->before && self->before->mapping != LCH_DELTA_UNMAPPED)
        writer.last_column_id =
            LCH_MAX(writer.last_column_id, lch_field_max_id(&self->before->physical));
    writer.adopts = change->adoption != NULL;
    if (writer.adopts)
        writer.last_column_id = change->adoption->last_field_id;
    if (writer.last_column_id < 0 || writer.last_column_id > INT32_MAX / 2)
        return lch_fail(err, LOCHAN_CORRUPT, LCH_DELTA_MAX_COLUMN_ID " is out of range");
    LCH_TRY(lch_delta_schema_write(self->arena, &writer, self->schema, &self->metadata.schema_json,
                                   err));
    self->needs.features |= writer.features;
    if (writer.features & LCH_DELTA_TYPE_WIDENING)
        LCH_TRY(lch_options_set(configuration, self->arena, LCH_DELTA_USE_WIDENING, "true", err));
    if (!writer.mapped)
        return LOCHAN_OK;
    return lch_options_set_int(configuration, self->arena, LCH_DELTA_MAX_COLUMN_ID,
                               writer.last_column_id, err);
}

/* The column that `path` named before the change, as it is called now. Nothing if it is gone. */
static void follow_column(const draft *self, const lch_expr *path, lch_buffer *out) {
    const lch_field *field = self->table->schema;
    for (size_t i = 0; field && i < path->depth; i++) {
        int index = lch_field_child(field, path->names[i]);
        field = index < 0 ? NULL : &field->children[index];
    }
    lch_field_path now;
    if (!field || !lch_field_locate(self->schema, field->id, &now))
        return;
    field = self->schema;
    for (size_t i = 0; i < now.depth; i++) {
        field = &field->children[now.steps[i]];
        lch_buffer_string(out, i ? "." : out->size ? "," : "");
        lch_format_name(out, field->name);
    }
}

/* Spark refuses to write if this list names a column that the table lacks. */
static lochan_status follow_indexed_columns(draft *self, const lch_change *change,
                                            lochan_error *err) {
    lch_options *configuration = &self->metadata.configuration;
    const char *listed = lch_options_get(configuration, LCH_DELTA_INDEXED_COLUMNS, NULL);
    if (!listed || self->starts_afresh || change->rewrites_rows ||
        !lch_delta_loses_names(self->table->schema, self->schema))
        return LOCHAN_OK;
    const lch_expr **paths;
    size_t count;
    lch_buffer text = {0};
    LCH_TRY(lch_delta_column_list(self->arena, listed, &paths, &count, err));
    for (size_t i = 0; i < count; i++)
        follow_column(self, paths[i], &text);
    LCH_NEED(listed = lch_buffer_finish(&text, self->arena));
    return lch_options_set(configuration, self->arena, LCH_DELTA_INDEXED_COLUMNS, listed, err);
}

static lochan_status check_feed_names(const lch_field *schema, lochan_error *err) {
    static const char *const reserved[] = {LCH_CHANGE_TYPE, "_commit_version", "_commit_timestamp"};
    for (size_t i = 0; i < LCH_COUNT(reserved); i++)
        if (lch_field_child(schema, reserved[i]) != LCH_NO_CHILD)
            return lch_fail(err, LOCHAN_INVALID,
                            "a table with a change feed cannot have a column called %s: rename it",
                            reserved[i]);
    return LOCHAN_OK;
}

static lochan_status finish(draft *self, lch_buffer *lines, lochan_error *err) {
    const lch_delta_protocol *present = lch_delta_state_of(self->table)->protocol, *protocol;
    self->needs.features |= lch_delta_configured_features(&self->metadata.configuration);
    LCH_TRY(lch_delta_protocol_for(self->arena, present, self->needs, &protocol, err));
    if (protocol != present)
        lch_delta_write_protocol(lines, protocol);
    return lch_delta_write_metadata(self->arena, lines, &self->metadata, err);
}

lochan_status lch_delta_redefine(lch_arena *arena, const lch_table *table, const lch_change *change,
                                 lch_buffer *lines, const lch_field **numbered, lochan_error *err) {
    draft self = {arena, table, lch_delta_state_of(table)->layout,
                  .starts_afresh = change->operation == LCH_REPLACE_TABLE};
    const lch_field *schema = change->schema ? change->schema : table->schema;
    LCH_NEED(*numbered = self.schema = lch_arena_copy(arena, schema, sizeof *schema));
    LCH_TRY(start_metadata(&self, err));
    LCH_TRY(edit_properties(&self, change, err));
    for (size_t i = 0; i < change->constraint_edit_count; i++)
        LCH_TRY(edit_constraint(&self, &change->constraint_edits[i], err));
    LCH_TRY(edit_partitioning(&self, change, err));
    LCH_TRY(edit_schema(&self, change, err));
    LCH_TRY(follow_indexed_columns(&self, change, err));
    if (lch_delta_configured_features(&self.metadata.configuration) & LCH_DELTA_CHANGE_FEED)
        LCH_TRY(check_feed_names(self.schema, err));
    return finish(&self, lines, err);
}

lochan_status lch_delta_define_as(lch_arena *arena, const lch_table *table,
                                  const lch_delta_version *past, lch_buffer *lines,
                                  lochan_error *err) {
    draft self = {arena, table, lch_delta_state_of(table)->layout};
    const char *obstacle;
    if (past->layout->metadata == self.before->metadata &&
        past->protocol == lch_delta_state_of(table)->protocol)
        return LOCHAN_OK;
    LCH_TRY(lch_delta_why_read_only(arena, past->protocol, &obstacle, err));
    if (obstacle)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "that version cannot be restored: %s", obstacle);
    LCH_TRY(lch_delta_metadata_copy(arena, past->layout->metadata, &self.metadata, err));
    LCH_TRY(keep_lasting(&self, err));
    self.metadata.id = self.before->metadata->id;
    self.needs.features = lch_delta_features_of(past->protocol);
    return finish(&self, lines, err);
}
