/* Decodes manifests: several at once, and each in runs of blocks. */
#include "base/map.h"
#include "base/tasks.h"
#include "format/iceberg/layout.h"
#include "format/iceberg/manifest.h"

#include <inttypes.h>

#define RUN_BYTES 131072 /* of stored blocks, for one task */

enum { STATE, FILE_RECORD, SNAPSHOT_ID, SEQUENCE, FILE_SEQUENCE, ENTRY_FIELDS };
static const lch_known_field entry_fields[ENTRY_FIELDS] = {{0, "status"},
                                                           {2, "data_file"},
                                                           {1, "snapshot_id"},
                                                           {3, "sequence_number"},
                                                           {4, "file_sequence_number"}};

enum {
    PATH,
    FORMAT,
    ROWS,
    BYTES,
    PARTITION,
    CONTENT,
    KEY_METADATA,
    SORT_ORDER,
    FIRST_ROW_ID,
    REFERENCED,
    CONTENT_OFFSET,
    CONTENT_BYTES,
    ARRAYS,
    FILE_FIELDS = ARRAYS + LCH_ENTRY_ARRAYS
};
static const lch_known_field file_fields[FILE_FIELDS] = {
    {100, "file_path"},         {101, "file_format"},
    {103, "record_count"},      {104, "file_size_in_bytes"},
    {102, "partition"},         {134, "content"},
    {131, "key_metadata"},      {140, "sort_order_id"},
    {142, "first_row_id"},      {143, "referenced_data_file"},
    {144, "content_offset"},    {145, "content_size_in_bytes"},
    {108, "column_sizes"},      {109, "value_counts"},
    {110, "null_value_counts"}, {137, "nan_value_counts"},
    {125, "lower_bounds"},      {128, "upper_bounds"},
    {132, "split_offsets"},     {135, "equality_ids"}};

typedef struct {
    lch_context *ctx;
    const lch_table *table;
    lch_manifests manifests;
    lch_entry_visitor *visit;
    void *state;
    lch_kept *kept;

    pthread_mutex_t lock; /* guards the rest */
    lch_arena *arena;
    lch_arena schema_arena;
    lch_map schemas; /* by their text, which most manifests share */
} visit_job;

typedef struct {
    size_t first, end;
    lch_arena arena;
    lch_kept kept;
} block_run;

typedef struct {
    visit_job *job;
    const lch_manifest *manifest;
    lch_avro_file file;
    const lch_avro_type *file_record, *partition_record;
    const size_t *entry_slots, *file_slots;
    size_t *partition_slots;
    block_run *runs;
    size_t run_count;
} manifest_reader;

typedef struct {
    lch_value values[LCH_MAX_PARTITION_FIELDS];
    char rooms[LCH_MAX_PARTITION_FIELDS][LCH_BOUND_ROOM];
} partition_space;

static void read_partition(const manifest_reader *reader, lch_avro_cursor *cursor,
                           partition_space *space) {
    const lch_spec *spec = reader->manifest->spec;
    for (size_t i = 0; i < reader->partition_record->count; i++) {
        const lch_avro_type *type = reader->partition_record->members[i].type;
        size_t slot = reader->partition_slots[i];
        if (slot == spec->count || spec->fields[slot].transform.kind == LCH_VOID) {
            lch_avro_skip(cursor, type);
        } else if (spec->fields[slot].transform.kind == LCH_UNKNOWN_TRANSFORM) {
            type = lch_avro_branch(cursor, type);
            const char *start = cursor->at;
            lch_avro_skip(cursor, type);
            space->values[slot] = LCH_BYTES(((lch_span){start, (size_t)(cursor->at - start)}));
            space->values[slot].present = type->kind != LCH_AVRO_NULL;
        } else {
            space->values[slot] =
                lch_value_from_avro(cursor, type, spec->fields[slot].type, space->rooms[slot]);
        }
    }
}

static bool is_number(const lch_avro_type *type) {
    return type->kind == LCH_AVRO_INT || type->kind == LCH_AVRO_LONG;
}

static bool has_usual_shape(const lch_avro_type *type, lch_entry_array array) {
    if (type->kind != LCH_AVRO_ARRAY)
        return false;
    const lch_avro_type *item = type->members->type;
    if (array >= LCH_SPLIT_OFFSETS)
        return is_number(item);
    return item->kind == LCH_AVRO_RECORD && item->count == 2 && is_number(item->members[0].type) &&
           item->members[1].name[0] == 'v' &&
           (array >= LCH_LOWER_BOUNDS ? item->members[1].type->kind == LCH_AVRO_BYTES
                                      : is_number(item->members[1].type));
}

/* Steps over numbers without decoding them: each ends with a byte whose top bit is clear. */
static void skip_numbers(lch_avro_cursor *cursor, size_t count) {
    const uint64_t top_bits = UINT64_C(0x8080808080808080);
    for (; count >= 8 && cursor->end - cursor->at >= 8; cursor->at += 8)
        count -= (((~lch_load64(cursor->at) & top_bits) >> 7) * UINT64_C(0x0101010101010101)) >> 56;
    for (; count && cursor->at < cursor->end; cursor->at++)
        count -= (uint8_t)*cursor->at < 0x80;
    if (count)
        lch_avro_reject(cursor);
}

static lch_span read_array(lch_avro_cursor *cursor, const lch_avro_type *type,
                           lch_entry_array array) {
    type = lch_avro_branch(cursor, type);
    if (!has_usual_shape(type, array)) {
        lch_avro_skip(cursor, type);
        return (lch_span){0};
    }
    const char *start = cursor->at;
    for (size_t count; (count = lch_avro_items(cursor));) {
        if (array == LCH_LOWER_BOUNDS || array == LCH_UPPER_BOUNDS) {
            for (; count; count--) {
                lch_avro_long(cursor);
                lch_avro_bytes(cursor);
            }
        } else {
            skip_numbers(cursor, array < LCH_SPLIT_OFFSETS ? 2 * count : count);
        }
    }
    return (lch_span){start, (size_t)(cursor->at - start)};
}

/* An enumeration's value, or 0 after rejecting one that is out of range. */
static int read_choice(lch_avro_cursor *cursor, const lch_avro_type *type, int count) {
    int64_t value = lch_layout_number(cursor, type, 0);
    if (value >= 0 && value < count)
        return (int)value;
    lch_avro_reject(cursor);
    return 0;
}

static void read_file(const manifest_reader *reader, lch_avro_cursor *cursor, lch_entry *entry,
                      partition_space *space) {
    lch_span *const texts[ARRAYS] = {[PATH] = &entry->path,
                                     [FORMAT] = &entry->format,
                                     [KEY_METADATA] = &entry->key_metadata,
                                     [REFERENCED] = &entry->referenced_path};
    int64_t *const numbers[ARRAYS] = {[ROWS] = &entry->rows,
                                      [BYTES] = &entry->bytes,
                                      [SORT_ORDER] = &entry->sort_order_id,
                                      [FIRST_ROW_ID] = &entry->first_row_id,
                                      [CONTENT_OFFSET] = &entry->content_offset,
                                      [CONTENT_BYTES] = &entry->content_bytes};
    for (size_t i = 0; i < reader->file_record->count; i++) {
        const lch_avro_type *type = reader->file_record->members[i].type;
        size_t slot = reader->file_slots[i];
        if (slot == FILE_FIELDS)
            lch_avro_skip(cursor, type);
        else if (slot >= ARRAYS)
            entry->arrays[slot - ARRAYS] = read_array(cursor, type, slot - ARRAYS);
        else if (texts[slot])
            *texts[slot] = lch_layout_bytes(cursor, type);
        else if (numbers[slot])
            *numbers[slot] = lch_layout_number(cursor, type, -1);
        else if (slot == CONTENT)
            entry->content = read_choice(cursor, type, LCH_CONTENTS);
        else if (lch_avro_branch(cursor, type) == reader->partition_record)
            read_partition(reader, cursor, space);
        else if (reader->manifest->spec->count)
            lch_avro_reject(cursor);
    }
}

static bool read_entry(const manifest_reader *reader, lch_avro_cursor *cursor, lch_entry *entry,
                       partition_space *space) {
    const lch_manifest *manifest = reader->manifest;
    *entry = (lch_entry){.snapshot_id = manifest->snapshot_id,
                         .sequence = -1,
                         .file_sequence = -1,
                         .spec = manifest->spec,
                         .partition = space->values,
                         .sort_order_id = -1,
                         .first_row_id = -1,
                         .content_offset = -1,
                         .content_bytes = -1};
    for (size_t i = 0; i < reader->file.schema->count; i++) {
        const lch_avro_type *type = reader->file.schema->members[i].type;
        size_t slot = reader->entry_slots[i];
        if (slot == STATE)
            entry->state = read_choice(cursor, type, LCH_ENTRY_STATES);
        else if (slot == SNAPSHOT_ID)
            entry->snapshot_id = lch_layout_number(cursor, type, manifest->snapshot_id);
        else if (slot == SEQUENCE)
            entry->sequence = lch_layout_number(cursor, type, -1);
        else if (slot == FILE_SEQUENCE)
            entry->file_sequence = lch_layout_number(cursor, type, -1);
        else if (slot != FILE_RECORD)
            lch_avro_skip(cursor, type);
        else if (lch_avro_branch(cursor, type) == reader->file_record)
            read_file(reader, cursor, entry, space);
    }
    bool inherits = entry->state == LCH_ENTRY_ADDED || manifest->sequence == 0;
    if (entry->sequence < 0 && inherits)
        entry->sequence = manifest->sequence;
    if (entry->file_sequence < 0 && inherits)
        entry->file_sequence = manifest->sequence;
    return !cursor->failed && lch_is_usable_path(entry->path) && entry->rows >= 0 &&
           entry->bytes >= 0 && entry->format.size && lch_utf8_valid(entry->format) &&
           (entry->sequence >= 0 || entry->state == LCH_ENTRY_DELETED) &&
           (entry->content != LCH_DATA) == manifest->holds_deletes;
}

static lochan_status visit_block(const manifest_reader *reader, block_run *run, size_t block,
                                 lch_buffer *scratch, partition_space *space, lochan_error *err) {
    const visit_job *job = reader->job;
    lch_avro_cursor cursor;
    LCH_TRY(lch_avro_block_open(&reader->file, block, scratch, &cursor, err));
    for (int64_t i = 0; i < reader->file.blocks[block].records; i++) {
        lch_entry entry;
        void *kept = NULL;
        if (!read_entry(reader, &cursor, &entry, space))
            return lch_fail(err, LOCHAN_CORRUPT, "an entry is damaged");
        if (entry.state != LCH_ENTRY_DELETED)
            LCH_TRY(job->visit(job->state, &run->arena, &entry, &kept, err));
        if (kept)
            LCH_PUSH(&run->arena, run->kept.items, run->kept.count, kept);
    }
    return cursor.at == cursor.end ? LOCHAN_OK
                                   : lch_fail(err, LOCHAN_CORRUPT, "a block is damaged");
}

static lochan_status visit_run(void *state, size_t index, lochan_error *err) {
    const manifest_reader *reader = state;
    block_run *run = &reader->runs[index];
    partition_space space = {0};
    lch_buffer scratch = {0};
    lochan_status status = lch_context_check(reader->job->ctx, err);
    for (size_t block = run->first; block < run->end && status == LOCHAN_OK; block++)
        status = visit_block(reader, run, block, &scratch, &space, err);
    lch_buffer_free(&scratch);
    return status;
}

static lochan_status find_schema(visit_job *job, lch_avro_file *file, lochan_error *err) {
    lochan_status status = LOCHAN_OK;
    pthread_mutex_lock(&job->lock);
    if (!(file->schema = lch_map_get(&job->schemas, file->schema_json))) {
        LCH_CHECK(lch_avro_schema_parse(&job->schema_arena, file->schema_json, &file->schema, err));
        status = LCH_GOT(
            lch_map_put(&job->schemas, &job->schema_arena, file->schema_json, file->schema));
    }
done:
    pthread_mutex_unlock(&job->lock);
    return status;
}

static const lch_avro_type *type_in_slot(const lch_avro_type *record, const size_t *slots,
                                         size_t slot) {
    for (size_t i = 0; i < record->count; i++)
        if (slots[i] == slot)
            return lch_avro_without_null(record->members[i].type);
    return NULL;
}

/* By id, or by place where a writer of format 1 numbered the fields in its own way. */
static lochan_status match_partition(manifest_reader *reader, lch_arena *arena, lochan_error *err) {
    const lch_spec *spec = reader->manifest->spec;
    const lch_avro_type *record = reader->partition_record;
    if (!record || record->kind != LCH_AVRO_RECORD)
        return lch_fail(err, LOCHAN_CORRUPT, "its Avro schema lacks the field partition");
    size_t *slots;
    bool complete = true;
    LCH_NEW(arena, slots, record->count);
    for (size_t i = 0; i < record->count; i++)
        slots[i] = spec->count;
    for (size_t field = 0; field < spec->count; field++) {
        size_t i = 0;
        while (i < record->count && record->members[i].id != spec->fields[field].id)
            i++;
        if (i < record->count)
            slots[i] = field;
        else
            complete &= spec->fields[field].transform.kind == LCH_VOID;
    }
    if (!complete && record->count != spec->count)
        return lch_fail(err, LOCHAN_CORRUPT, "its partitions are not those of spec %d", spec->id);
    for (size_t i = 0; !complete && i < record->count; i++)
        slots[i] = i;
    reader->partition_slots = slots;
    return LOCHAN_OK;
}

/* An Avro file that is cut between blocks looks whole. */
static lochan_status check_complete(const manifest_reader *reader, lochan_error *err) {
    uint64_t listed = 0, found = 0;
    for (int state = 0; state < LCH_ENTRY_STATES; state++)
        listed += (uint64_t)LCH_MAX(reader->manifest->files[state], 0);
    for (size_t i = 0; i < reader->file.block_count; i++)
        found += (uint64_t)reader->file.blocks[i].records;
    if (found < listed)
        return lch_fail(err, LOCHAN_CORRUPT, "it is cut short: %" PRIu64 " of %" PRIu64 " entries",
                        found, listed);
    return LOCHAN_OK;
}

static lochan_status decode(manifest_reader *reader, lch_arena *scratch, lch_span content,
                            lch_kept *out, lochan_error *err) {
    lch_avro_file *file = &reader->file;
    LCH_TRY(lch_avro_open_unparsed(scratch, content, file, err));
    LCH_TRY(check_complete(reader, err));
    LCH_TRY(find_schema(reader->job, file, err));
    LCH_TRY(lch_layout_match(scratch, file->schema, entry_fields, ENTRY_FIELDS, FILE_RECORD + 1,
                             &reader->entry_slots, err));
    reader->file_record = type_in_slot(file->schema, reader->entry_slots, FILE_RECORD);
    LCH_TRY(lch_layout_match(scratch, reader->file_record, file_fields, FILE_FIELDS, PARTITION + 1,
                             &reader->file_slots, err));
    reader->partition_record = type_in_slot(reader->file_record, reader->file_slots, PARTITION);
    LCH_TRY(match_partition(reader, scratch, err));
    for (size_t block = 0; block < file->block_count;) {
        size_t first = block;
        for (size_t bytes = 0; block < file->block_count && bytes < RUN_BYTES; block++)
            bytes += file->blocks[block].stored.size;
        LCH_PUSH(scratch, reader->runs, reader->run_count, (block_run){first, block});
    }
    LCH_TRY(lch_parallel_for(reader->job->ctx, reader->run_count, visit_run, reader, err));
    if (reader->run_count)
        *out = reader->runs[0].kept;
    for (size_t i = 1; i < reader->run_count; i++)
        for (size_t j = 0; j < reader->runs[i].kept.count; j++)
            LCH_PUSH(&reader->runs[0].arena, out->items, out->count, reader->runs[i].kept.items[j]);
    return LOCHAN_OK;
}

static lochan_status visit_manifest(void *state, size_t index, lochan_error *err) {
    visit_job *job = state;
    manifest_reader reader = {.job = job, .manifest = &job->manifests.items[index]};
    lch_arena scratch = {0};
    lch_span content;
    const char *path;
    lochan_status status;
    if (lch_manifest_is_spent(reader.manifest))
        return LOCHAN_OK;
    LCH_CHECK(LCH_GOT(path = lch_metadata_rebase(&scratch, job->table, reader.manifest->path)));
    LCH_CHECK(lch_storage_read(job->ctx, &scratch, path, &content, err));
    status = decode(&reader, &scratch, content, &job->kept[index], err);
    if (status == LOCHAN_CORRUPT || status == LOCHAN_UNSUPPORTED)
        lch_error_at(err, status, "manifest %s", path);
done:
    pthread_mutex_lock(&job->lock);
    for (size_t i = 0; i < reader.run_count; i++)
        lch_arena_absorb(job->arena, &reader.runs[i].arena);
    pthread_mutex_unlock(&job->lock);
    lch_arena_free(&scratch);
    return status;
}

lochan_status lch_manifests_visit(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_manifests manifests, lch_entry_visitor *visit, void *state,
                                  lch_kept **out, lochan_error *err) {
    LCH_NEW(arena, *out, manifests.count);
    visit_job job = {.ctx = ctx,
                     .table = table,
                     .manifests = manifests,
                     .visit = visit,
                     .state = state,
                     .kept = *out,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .arena = arena};
    lochan_status status = lch_parallel_for(ctx, manifests.count, visit_manifest, &job, err);
    pthread_mutex_destroy(&job.lock);
    lch_arena_free(&job.schema_arena);
    return status;
}

const lch_value *lch_partition_copy(lch_arena *arena, const lch_entry *entry) {
    lch_value *values =
        lch_arena_copy(arena, entry->partition, entry->spec->count * sizeof *values);
    for (size_t i = 0; values && i < entry->spec->count; i++)
        if (!lch_value_keep(arena, entry->spec->fields[i].type, &values[i]))
            return NULL;
    return values;
}

static bool keep_span(lch_arena *arena, lch_span *span) {
    return !span->data || (span->data = lch_arena_text(arena, *span));
}

lochan_status lch_entry_keep(void *state, lch_arena *arena, const lch_entry *entry, void **kept,
                             lochan_error *err) {
    (void)state;
    lch_entry *copy = lch_arena_copy(arena, entry, sizeof *entry);
    LCH_NEED(copy && keep_span(arena, &copy->path) && keep_span(arena, &copy->format) &&
             keep_span(arena, &copy->key_metadata) && keep_span(arena, &copy->referenced_path));
    for (size_t i = 0; i < LCH_ENTRY_ARRAYS; i++)
        LCH_NEED(keep_span(arena, &copy->arrays[i]));
    *kept = copy;
    return LCH_GOT(copy->partition = lch_partition_copy(arena, entry));
}

lch_file_kind lch_entry_file_kind(const lch_entry *entry) {
    return lch_span_is(entry->format, "parquet") ? LCH_PARQUET_FILE
           : lch_span_is(entry->format, "avro")  ? LCH_AVRO_FILE
           : lch_span_is(entry->format, "orc")   ? LCH_ORC_FILE
                                                 : LCH_OTHER_FILE;
}
