/* The map of partitions: an area for each spec, and in it a tile for each partition. */
#include "engine/report/html.h"
#include "engine/report/report.h"
#include "engine/report/treemap.h"
#include "engine/scheme.h"

/* Further partitions, which would be specks, share tiles. */
#define MOST_TILES 2000

/* The map's size at its widest, in pixels, and the room that a label takes. */
#define WIDTH 1000.0
#define HEIGHT 400.0
#define LABEL_WIDTH 68
#define LINE_HEIGHT 19

typedef struct {
    const lch_partition_figures *partition; /* NULL if it stands for several */
    int64_t partitions;
    lch_volume volume;
} tile;

typedef struct {
    tile *tiles;
    size_t count;
    tile rest[2]; /* those that the filter skips, and those that it reads */
} area;

static double weight_of(const lch_volume *volume) {
    return (double)LCH_MAX(volume->bytes, volume->files);
}

static lochan_status gather_tiles(lch_arena *arena, const lch_figures *figures, area *areas,
                                  lochan_error *err) {
    size_t read_count = 0;
    for (size_t i = 0; i < figures->partition_count; i++) {
        const lch_partition_figures *partition = figures->partitions[i];
        const lch_volume *volume = &partition->volume;
        area *into = &areas[partition->spec];
        bool is_read = volume->files_read > 0;
        read_count += is_read;
        if (i < MOST_TILES || (is_read && read_count <= MOST_TILES / 4)) {
            LCH_PUSH(arena, into->tiles, into->count, (tile){partition, 1, *volume});
            continue;
        }
        tile *rest = &into->rest[is_read];
        rest->partitions++;
        rest->volume.files += volume->files;
        rest->volume.files_read += volume->files_read;
        rest->volume.bytes = lch_add_counts(rest->volume.bytes, volume->bytes);
    }
    for (area *each = areas; each < areas + figures->table->spec_count; each++)
        for (size_t i = 0; i < LCH_COUNT(each->rest); i++)
            if (each->rest[i].partitions)
                LCH_PUSH(arena, each->tiles, each->count, each->rest[i]);
    return LOCHAN_OK;
}

static void add_name(lch_buffer *out, const tile *item) {
    if (item->partition)
        lch_html_text(out, lch_partition_label(item->partition));
    else
        lch_html_count(out, item->partitions, "smaller partition");
}

/* A line for each value, since names would not fit. */
static void add_label(lch_buffer *out, const tile *item) {
    const lch_slice *slice = item->partition ? item->partition->first : NULL;
    size_t start = out->size;
    for (size_t i = 0; slice && i < slice->spec->count; i++) {
        const lch_partition_field *field = &slice->spec->fields[i];
        if (!lch_partition_is_listed(field))
            continue;
        lch_buffer value = {0};
        lch_transform_describe(&value, field->transform, field->type, &slice->partition[i]);
        lch_buffer_byte(&value, '\0');
        lch_buffer_string(out, "<b>");
        lch_html_text(out, value.failed ? "" : value.data);
        lch_buffer_string(out, "</b>");
        out->failed |= value.failed;
        lch_buffer_free(&value);
    }
    if (out->size == start) {
        lch_buffer_string(out, "<b>");
        add_name(out, item);
        lch_buffer_string(out, "</b>");
    }
}

static void add_tile(lch_buffer *out, const lch_figures *figures, size_t spec, const tile *item,
                     lch_rectangle place) {
    const char *state = !figures->filter ? "" : item->volume.files_read ? " read" : " skipped";
    lch_buffer_printf(out, "<div class=\"tile spec%zu%s\" style=\"", spec % LCH_SPEC_COLOURS,
                      state);
    lch_html_length(out, "left", place.x / WIDTH);
    lch_html_length(out, "top", place.y / HEIGHT);
    lch_html_length(out, "width", place.width / WIDTH);
    lch_html_length(out, "height", place.height / HEIGHT);
    lch_buffer_string(out, "\" title=\"");
    add_name(out, item);
    lch_buffer_byte(out, '\n');
    lch_format_size(out, item->volume.bytes);
    lch_buffer_string(out, " in ");
    lch_html_count(out, item->volume.files, "file");
    if (figures->filter) {
        lch_buffer_string(out, ", of which the filter reads ");
        lch_html_count(out, item->volume.files_read, NULL);
    }
    lch_buffer_string(out, "\">");
    size_t lines = 1 + (item->partition ? LCH_MAX(item->partition->first->spec->count, 1) : 1);
    if (place.width >= LABEL_WIDTH && place.height >= (double)lines * LINE_HEIGHT) {
        add_label(out, item);
        lch_buffer_string(out, "<span>");
        lch_format_size(out, item->volume.bytes);
        lch_buffer_string(out, "</span>");
    }
    lch_buffer_string(out, "</div>\n");
}

static lochan_status add_area(lch_arena *arena, const lch_figures *figures, size_t spec,
                              const area *group, lch_rectangle space, lch_buffer *out,
                              lochan_error *err) {
    double *weights;
    lch_rectangle *places;
    LCH_NEW(arena, weights, group->count);
    LCH_NEW(arena, places, group->count);
    for (size_t i = 0; i < group->count; i++)
        weights[i] = weight_of(&group->tiles[i].volume);
    lch_treemap(space, weights, group->count, places);
    for (size_t i = 0; i < group->count; i++)
        add_tile(out, figures, spec, &group->tiles[i], places[i]);
    return LOCHAN_OK;
}

lochan_status lch_report_map(lch_arena *arena, const lch_figures *figures, lch_buffer *out,
                             lochan_error *err) {
    size_t spec_count = figures->table->spec_count;
    area *areas;
    LCH_NEW(arena, areas, spec_count);
    LCH_TRY(gather_tiles(arena, figures, areas, err));
    double total = 0;
    for (size_t i = 0; i < spec_count; i++)
        total += weight_of(&figures->spec_volumes[i]);
    lch_buffer_string(out, "<div class=\"map\">\n");
    lch_rectangle space = {.height = HEIGHT};
    for (size_t i = 0; i < spec_count; i++) {
        space.x += space.width;
        space.width = WIDTH * weight_of(&figures->spec_volumes[i]) / total;
        if (areas[i].count)
            LCH_TRY(add_area(arena, figures, i, &areas[i], space, out, err));
    }
    lch_buffer_string(out, "</div>\n");
    return LOCHAN_OK;
}
