#include "format/delta/staging.h"

#include "base/system.h"
#include "codec/json.h"
#include "expr/expr.h"
#include "format/delta/actions_write.h"
#include "format/delta/partitioning.h"
#include "format/delta/schema_write.h"

#include <inttypes.h>

/* The history is for people to read, and a list of values can be as long as a table. */
#define MAX_PREDICATE_BYTES 4096

static bool has_new_field(const lch_table *table, const lch_field *schema) {
    return lch_field_max_id(schema) > table->last_field_id;
}

static bool has_dropped_field(const lch_field *before, const lch_field *after) {
    for (size_t i = 0; i < before->child_count; i++) {
        const lch_field *field = &before->children[i];
        if ((field->id != LCH_NO_ID && !lch_field_by_id(after, field->id)) ||
            has_dropped_field(field, after))
            return true;
    }
    return false;
}

static const char *name_of_edit(const lch_table *table, const lch_change *change) {
    if (change->constraint_edit_count)
        return change->constraint_edits->condition ? "ADD CONSTRAINT" : "DROP CONSTRAINT";
    if (!change->schema)
        return change->set_properties.count ? "SET TBLPROPERTIES" : "UNSET TBLPROPERTIES";
    if (change->rewrites_rows)
        return "CHANGE COLUMN";
    if (lch_delta_loses_names(table->schema, change->schema))
        return has_dropped_field(table->schema, change->schema) ? "DROP COLUMNS" : "RENAME COLUMN";
    return has_new_field(table, change->schema) ? "ADD COLUMNS" : "CHANGE COLUMN";
}

static const char *name_of(const lch_table *table, const lch_change *change) {
    static const char *const names[] = {
        [LCH_APPEND] = "WRITE",   [LCH_OVERWRITE] = "WRITE", [LCH_DELETE] = "DELETE",
        [LCH_UPDATE] = "UPDATE",  [LCH_MERGE] = "MERGE",     [LCH_COMPACT] = "OPTIMIZE",
        [LCH_RESTORE] = "RESTORE"};
    if (change->operation == LCH_REPLACE_TABLE)
        return lch_delta_state_of(table)->layout ? "CREATE OR REPLACE TABLE" : "CREATE TABLE";
    return change->operation == LCH_ALTER ? name_of_edit(table, change) : names[change->operation];
}

/* Frees `text`. */
static lochan_status set_parameter(lch_arena *arena, lch_delta_staging *staging, const char *key,
                                   lch_buffer *text, lochan_error *err) {
    const char *value = lch_buffer_finish(text, arena);
    LCH_NEED(value);
    return lch_options_set(&staging->parameters, arena, key, value, err);
}

static lochan_status note_predicate(lch_arena *arena, lch_delta_staging *staging,
                                    const lch_expr *condition, lochan_error *err) {
    lch_buffer sql = {0}, list = {0};
    lch_buffer_byte(&list, '[');
    if (condition) {
        lch_expr_format(&sql, condition);
        lch_json_quote(&list, lch_utf8_cut(lch_buffer_span(&sql), MAX_PREDICATE_BYTES));
    }
    lch_buffer_byte(&list, ']');
    list.failed |= sql.failed;
    lch_buffer_free(&sql);
    return set_parameter(arena, staging, "predicate", &list, err);
}

static lochan_status note_edit(lch_arena *arena, lch_delta_staging *staging,
                               const lch_change *change, lochan_error *err) {
    const lch_constraint *constraint = change->constraint_edits;
    if (change->constraint_edit_count) {
        LCH_TRY(lch_options_set(&staging->parameters, arena, "name", constraint->name, err));
        return constraint->condition ? lch_options_set(&staging->parameters, arena, "expr",
                                                       constraint->condition, err)
                                     : LOCHAN_OK;
    }
    if (change->schema || !change->set_properties.count)
        return LOCHAN_OK;
    lch_buffer text = {0};
    lch_delta_write_map(&text, &change->set_properties);
    return set_parameter(arena, staging, "properties", &text, err);
}

static lochan_status note_parameters(lch_table *staged, lch_delta_staging *staging,
                                     const lch_change *change, lochan_error *err) {
    const lch_delta_metadata *metadata = lch_delta_state_of(staged)->layout->metadata;
    lch_arena *arena = &staged->arena;
    lch_buffer text = {0};
    switch (staging->operation) {
    case LCH_ALTER:
        return note_edit(arena, staging, change, err);
    case LCH_RESTORE:
        lch_buffer_printf(&text, "%" PRId64, change->restore_id);
        return set_parameter(arena, staging, "version", &text, err);
    case LCH_DELETE:
    case LCH_UPDATE:
        return note_predicate(arena, staging, change->read_condition, err);
    case LCH_APPEND:
    case LCH_OVERWRITE:
        LCH_TRY(lch_options_set(&staging->parameters, arena, "mode",
                                staging->operation == LCH_APPEND ? "Append" : "Overwrite", err));
        break;
    case LCH_REPLACE_TABLE:
        break;
    default:
        return LOCHAN_OK;
    }
    lch_delta_write_names(&text, metadata->partition_columns, metadata->partition_count);
    return set_parameter(arena, staging, "partitionBy", &text, err);
}

/* A commit has one operation. Defining the table outranks a change of rows, which outranks a
 * compaction and an edit. A change of type does not count as the overwrite that carries it out. */
static int rank_of(lch_operation operation, bool rewrites_rows) {
    if (operation == LCH_REPLACE_TABLE)
        return 3;
    return rewrites_rows || (operation != LCH_ALTER && operation != LCH_COMPACT) ? 2 : 1;
}

static lochan_status note_operation(const lch_table *table, const lch_change *change,
                                    lch_table *staged, lch_delta_staging *staging,
                                    lochan_error *err) {
    int earlier = staging->name ? rank_of(staging->operation, staging->awaits_rewrite) : 0;
    int rank = rank_of(change->operation, change->rewrites_rows);
    bool is_rewrite = staging->awaits_rewrite && change->operation == LCH_OVERWRITE;
    staging->awaits_rewrite = change->rewrites_rows;
    if (rank < earlier || earlier == 3 || is_rewrite)
        return LOCHAN_OK;
    bool is_mixed = earlier == 2 && rank == 2 && staging->operation != change->operation &&
                    staging->operation != LCH_ALTER && change->operation != LCH_ALTER;
    staging->operation = is_mixed ? LCH_OVERWRITE : change->operation;
    staging->name = is_mixed ? "WRITE" : name_of(table, change);
    staging->parameters = (lch_options){0};
    return note_parameters(staged, staging, change, err);
}

static lochan_status check_notes(const lch_options *notes, lochan_error *err) {
    /* Readers expect these to have other types than text, or Lochan writes them. */
    static const char *const reserved[] = {"timestamp",        "inCommitTimestamp",
                                           "operation",        "operationParameters",
                                           "operationMetrics", "readVersion",
                                           "isolationLevel",   "isBlindAppend",
                                           "engineInfo",       "txnId",
                                           "version",          "job",
                                           "notebook",         "tags"};
    for (size_t i = 0; i < LCH_COUNT(reserved); i++)
        if (lch_options_get(notes, reserved[i], NULL))
            return lch_fail(err, LOCHAN_INVALID,
                            "a note on a Delta commit cannot be called %s: choose another key",
                            reserved[i]);
    return LOCHAN_OK;
}

static void count_rows(const lch_table *table, const lch_change *change,
                       lch_delta_staging *staging) {
    bool drops = change->removed_count || change->overlay_count || change->remove_all ||
                 change->operation == LCH_RESTORE;
    bool changes_rows = (drops || change->added_count) && change->operation != LCH_COMPACT;
    staging->changes_rows |= changes_rows;
    staging->drops_files |= drops;
    staging->file_changes += drops || change->added_count;
    staging->is_blind &= !drops && !change->has_read && change->operation != LCH_ALTER;
    staging->rows.inserted += change->rows.inserted;
    staging->rows.updated += change->rows.updated;
    staging->rows.deleted += change->rows.deleted;
    staging->rows.copied += change->rows.copied;
    staging->rows.source += change->rows.source;
    for (size_t i = 0; i < change->added_count; i++) {
        const lch_slice *slice = change->added[i];
        const lch_field *emptied = lch_delta_emptied_column(table, slice->spec, slice->partition);
        staging->rows_written += slice->rows;
        if (emptied)
            staging->emptied_column = emptied->name;
    }
}

/* Readers of the feed look at nothing but change files if there are any, and those of one change
 * say nothing of another. Without them they take each added or removed file for changed rows. */
static void note_feed(const lch_table *table, const lch_change *change, lch_table *staged,
                      lch_delta_staging *staging) {
    const lch_delta_staging *earlier = lch_delta_state_of(table)->staging;
    staging->starts_over |= change->remove_all || change->rewrites_rows ||
                            change->operation == LCH_REPLACE_TABLE ||
                            change->operation == LCH_RESTORE;
    if (change->settles_feed) {
        staging->feed_count = change->feed_count;
        staging->changes_rows = change->feed_count > 0;
    } else if (!earlier || !earlier->file_changes) {
        staging->feed_count = change->feed_count;
    } else if (staging->file_changes > earlier->file_changes) {
        staging->feed_count = 0;
        staged->owes_feed = staged->can.change_feed && staging->changes_rows &&
                            staging->drops_files && !staging->starts_over;
    } else {
        staged->owes_feed = table->owes_feed && staged->can.change_feed;
    }
}

/* Makes `arena` own all that a copy of an earlier table's staging points to. */
static lochan_status keep(lch_arena *arena, lch_delta_staging *staging, lochan_error *err) {
    const lch_options parameters = staging->parameters, notes = staging->notes;
    staging->parameters = staging->notes = (lch_options){0};
    LCH_TRY(lch_options_set_all(&staging->parameters, arena, &parameters, err));
    if (staging->emptied_column)
        LCH_NEED(staging->emptied_column = lch_arena_string(arena, staging->emptied_column));
    return lch_options_set_all(&staging->notes, arena, &notes, err);
}

lochan_status lch_delta_note_change(const lch_table *table, const lch_change *change,
                                    lch_table *staged, lochan_error *err) {
    const lch_delta_staging *earlier = lch_delta_state_of(table)->staging;
    lch_delta_staging *staging;
    LCH_TRY(check_notes(&change->summary, err));
    LCH_NEW(&staged->arena, staging, 1);
    ((lch_delta_state *)staged->native)->staging = staging;
    *staging = earlier ? *earlier : (lch_delta_staging){.is_blind = true};
    lch_uuid_new(staging->id);
    count_rows(table, change, staging);
    note_feed(table, change, staged, staging);
    LCH_TRY(keep(&staged->arena, staging, err));
    LCH_TRY(lch_join_notes(&staged->arena, &staging->notes, earlier && earlier->file_changes,
                           change, err));
    return note_operation(table, change, staged, staging, err);
}
