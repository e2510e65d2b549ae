#include "format/hudi/archive.h"

#include "base/tasks.h"
#include "codec/json.h"
#include "column/builder.h"
#include "format/hudi/files.h"
#include "format/hudi/parquet_bytes.h"
#include "table/file_scan.h"

#include <inttypes.h>

#define FILES_PER_TURN 1500 /* of the timeline, so that writers do not wait long for the lock */
#define KEPT_MANIFESTS 3
#define VERSION_FILE "_version_"

enum { BEGUN, COMPLETED, ACTION, METADATA, PLAN, VERSION, COLUMNS };

static const lch_field columns[COLUMNS] = {
    {"instantTime", {LCH_STRING}}, {"completionTime", {LCH_STRING}},
    {"action", {LCH_STRING}},      {"metadata", {LCH_BINARY}},
    {"plan", {LCH_BINARY}},        {"version", {LCH_INT32}, .required = true}};

static const char *archive_folder(lch_arena *arena, const lch_table *table) {
    const char *name =
        table->format_version >= LCH_HUDI_COMPLETION_VERSION
            ? lch_options_get(&table->properties, "hoodie.timeline.history.path", "history")
            : lch_options_get(&table->properties, "hoodie.archivelog.folder", "archived");
    return lch_path_join(arena, lch_hudi_state_of(table)->timeline.folder, name);
}

lochan_status lch_hudi_list_archive(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                    lch_file_info **files, size_t *count, lochan_error *err) {
    const char *folder;
    LCH_NEED(folder = archive_folder(arena, table));
    return lch_storage_list(ctx, arena, folder, false, files, count, err);
}

/* What the archive holds: the files that its newest manifest lists. */
typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const char *folder;
    int64_t number; /* of the manifest; 0 if there is none */
    json_object *files;
} manifest;

static const char *manifest_path(const manifest *self, int64_t number) {
    return lch_arena_printf(self->arena, "%s/manifest_%" PRId64, self->folder, number);
}

static lochan_status read_manifest(manifest *self, const lch_table *table, lochan_error *err) {
    const char *path;
    lch_span text;
    json_object *document;
    LCH_NEED(self->folder = archive_folder(self->arena, table));
    LCH_NEED(path = lch_path_join(self->arena, self->folder, VERSION_FILE));
    lochan_status status = lch_storage_read(self->ctx, self->arena, path, &text, err);
    if (status != LOCHAN_OK)
        return status == LOCHAN_NO_SUCH_FILE ? LOCHAN_OK : status;
    if (!lch_parse_int64(lch_span_trim(text), &self->number) || self->number < 0 ||
        self->number >= INT32_MAX)
        return lch_fail(err, LOCHAN_CORRUPT, "%s does not hold the number of a manifest", path);
    LCH_NEED(path = manifest_path(self, self->number));
    LCH_TRY(lch_storage_read(self->ctx, self->arena, path, &text, err));
    LCH_TRY(lch_error_at(err, lch_json_parse(self->arena, text, &document, err), "%s", path));
    return lch_error_at(err, lch_json_need(document, "files", json_type_array, &self->files, err),
                        "%s", path);
}

static lochan_status read_versions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                   const char *path, lch_version **out, size_t *count,
                                   lochan_error *err) {
    lch_field wanted[] = {columns[BEGUN], columns[COMPLETED]};
    lch_field schema = {"", LCH_TYPE(LCH_STRUCT), .children = wanted, LCH_COUNT(wanted)};
    lch_vector *rows;
    lch_field_assign_ids(&schema, &(int32_t){0});
    LCH_TRY(lch_file_read_all(ctx, &(lch_file_request){table, &schema}, &(lch_slice){path}, &rows,
                              err));
    LCH_NEED(lch_vector_defer(arena, rows));
    for (size_t row = 0; row < rows->length; row++) {
        lch_version version = {0};
        if (lch_parse_int64(lch_vector_text(rows->children[BEGUN], row), &version.id) &&
            lch_parse_int64(lch_vector_text(rows->children[COMPLETED], row), &version.sequence))
            LCH_PUSH(arena, *out, *count, version);
    }
    return LOCHAN_OK;
}

lochan_status lch_hudi_archived_versions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                         lch_version **out, size_t *count, lochan_error *err) {
    lch_file_info *files;
    size_t file_count;
    *out = NULL;
    *count = 0;
    LCH_TRY(lch_hudi_list_archive(ctx, arena, table, &files, &file_count, err));
    for (size_t i = 0; i < file_count; i++)
        if (lch_ends_with(files[i].path, ".parquet"))
            LCH_TRY(read_versions(ctx, arena, table, files[i].path, out, count, err));
    return LOCHAN_OK;
}

typedef struct {
    lch_arena arena;
    lch_span bytes;
} content;

typedef struct {
    lch_hudi_turn turn;
    size_t count; /* of the listing's first entries, which are archived */
    content *contents;
    lch_builder rows;
    lch_buffer file, text;
} archiver;

/* Whole instants only. Tells whether more are left for another turn. */
static bool choose_entries(archiver *self, lch_hudi_time boundary) {
    const lch_hudi_listing *listing = &self->turn.listing;
    for (size_t i = 0; i < listing->count; i++) {
        const lch_hudi_entry *entry = &listing->entries[i];
        if (i && entry->begun != entry[-1].begun)
            self->count = i;
        if (entry->begun >= boundary || entry->pending || lch_hudi_action_is(entry, "savepoint"))
            return false;
        if (self->count >= FILES_PER_TURN)
            return true;
    }
    return false;
}

static lochan_status read_entry(void *state, size_t index, lochan_error *err) {
    archiver *self = state;
    const lch_hudi_entry *entry = &self->turn.listing.entries[index];
    content *out = &self->contents[index];
    return entry->phase == LCH_HUDI_INFLIGHT
               ? LOCHAN_OK
               : lch_storage_read(self->turn.ctx, &out->arena, entry->path, &out->bytes, err);
}

static void add_time(lch_builder *column, lch_hudi_time time) {
    char text[LCH_NUMBER_TEXT];
    lch_builder_value(column, LCH_BYTES(((lch_span){text, lch_format_int64(text, time)})));
}

static void add_content(lch_builder *column, lch_span bytes) {
    lch_builder_value(column, bytes.size ? LCH_BYTES(bytes) : (lch_value){0});
}

static void add_rows(archiver *self) {
    lch_builder *row = self->rows.children;
    lch_span plan = {0};
    for (size_t i = 0; i < self->count; i++) {
        const lch_hudi_entry *entry = &self->turn.listing.entries[i];
        if (entry->phase == LCH_HUDI_REQUESTED)
            plan = self->contents[i].bytes;
        if (entry->phase != LCH_HUDI_COMPLETED)
            continue;
        add_time(&row[BEGUN], entry->begun);
        add_time(&row[COMPLETED], entry->completed);
        lch_builder_string(&row[ACTION], entry->action);
        add_content(&row[METADATA], self->contents[i].bytes);
        add_content(&row[PLAN], plan);
        lch_builder_value(&row[VERSION], LCH_INTEGER(1));
        lch_builder_end_row(&self->rows);
        plan = (lch_span){0};
    }
}

static lochan_status encode_entries(archiver *self, lochan_error *err) {
    const lch_field schema = {"", LCH_TYPE(LCH_STRUCT), .children = (lch_field *)columns, COLUMNS};
    lch_arena *arena = &self->turn.arena;
    lch_vector *rows;
    LCH_NEW(arena, self->contents, self->count);
    lochan_status status = lch_parallel_io(self->turn.ctx, self->count, read_entry, self, err);
    for (size_t i = 0; i < self->count; i++)
        lch_arena_absorb(arena, &self->contents[i].arena);
    LCH_TRY(status);
    LCH_TRY(lch_builder_init(&self->rows, &schema, err));
    add_rows(self);
    LCH_TRY(lch_builder_finish(&self->rows, &rows, err));
    LCH_NEED(lch_vector_defer(arena, rows));
    return lch_hudi_parquet_bytes(self->turn.ctx, &schema, &(lch_parquet_settings){0},
                                  &(lch_piece){rows, 0, rows->length}, 1, &self->file, err);
}

/* An archiving that was cut short may have left a file of the same name. */
static lochan_status put_file(archiver *self, const char *path, lch_span bytes, lochan_error *err) {
    lch_context *ctx = self->turn.ctx;
    lch_output *output = NULL;
    const char *checksum;
    LCH_NEED(path && (checksum = lch_hudi_checksum_path(&self->turn.arena, path)));
    lochan_status status;
    LCH_CHECK(lch_storage_remove(ctx, checksum, err));
    LCH_CHECK(lch_output_replace(ctx, path, &output, err));
    LCH_CHECK(lch_output_write(output, &bytes, 1, err));
    LCH_CHECK(lch_output_finish(output, err));
    status = lch_storage_sync(ctx, self->turn.table->location, &path, 1, err);
done:
    lch_output_close(output);
    return status;
}

static lochan_status add_to_manifest(archiver *self, manifest *history, const char *name,
                                     lochan_error *err) {
    lch_buffer *text = &self->text;
    lch_buffer_string(text, "{\"files\":[");
    for (size_t i = 0; i < lch_json_count(history->files); i++) {
        json_object *file = lch_json_at(history->files, i);
        if (!lch_json_is(lch_json_get(file, "fileName"), name)) {
            lch_json_write(text, file);
            lch_buffer_byte(text, ',');
        }
    }
    lch_buffer_printf(text, "{\"fileName\":\"%s\",\"fileLen\":%zu}]}", name, self->file.size);
    LCH_TRY(lch_buffer_status(text, err));
    LCH_TRY(put_file(self, manifest_path(history, ++history->number), lch_buffer_span(text), err));
    char number[LCH_NUMBER_TEXT];
    LCH_TRY(put_file(self, lch_path_join(history->arena, history->folder, VERSION_FILE),
                     (lch_span){number, lch_format_int64(number, history->number)}, err));
    const char *stale;
    LCH_NEED(stale = manifest_path(history, history->number - KEPT_MANIFESTS));
    return lch_hudi_remove(history->ctx, &stale, 1, err);
}

/* One by one and in order, so that no instant looks pending and none after a gap looks archived. */
static lochan_status remove_entries(archiver *self, lochan_error *err) {
    for (size_t i = 0; i < self->count; i++)
        LCH_TRY(lch_hudi_remove(self->turn.ctx, &self->turn.listing.entries[i].path, 1, err));
    return LOCHAN_OK;
}

static lochan_status archive_entries(archiver *self, lochan_error *err) {
    lch_hudi_turn *turn = &self->turn;
    manifest history = {turn->ctx, &turn->arena};
    lch_hudi_time last = 0;
    for (size_t i = 0; i < self->count; i++)
        last = LCH_MAX(last, turn->listing.entries[i].completed);
    const char *name;
    LCH_NEED(name = lch_arena_printf(&turn->arena, "%" PRId64 "_%" PRId64 "_0.parquet",
                                     turn->listing.entries[0].begun, last));
    LCH_TRY(lch_hudi_drop_metadata_table(turn, err));
    LCH_TRY(read_manifest(&history, turn->table, err));
    LCH_TRY(encode_entries(self, err));
    LCH_TRY(lch_hudi_lock_confirm(&turn->lock, err));
    LCH_TRY(put_file(self, lch_path_join(&turn->arena, history.folder, name),
                     lch_buffer_span(&self->file), err));
    LCH_TRY(add_to_manifest(self, &history, name, err));
    return remove_entries(self, err);
}

lochan_status lch_hudi_archive(lch_context *ctx, const lch_table *table, lch_hudi_time boundary,
                               lochan_error *err) {
    lochan_status status = LOCHAN_OK;
    for (bool more = true; more && status == LOCHAN_OK;) {
        archiver self = {0};
        status = lch_hudi_turn_take(ctx, table, &self.turn, err);
        more = status == LOCHAN_OK && choose_entries(&self, boundary);
        if (self.count)
            status = archive_entries(&self, err);
        lch_builder_free(&self.rows);
        lch_buffer_free(&self.file);
        lch_buffer_free(&self.text);
        lch_hudi_turn_end(&self.turn);
    }
    return status;
}
