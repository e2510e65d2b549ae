#include "base/calendar.h"
#include "engine/report/html.h"
#include "engine/report/report.h"
#include "engine/scheme.h"

#include <inttypes.h>

#define LISTED_PARTITIONS 8
#define LISTED_READ_PARTITIONS 500
#define SKEWED 10 /* times the median partition */

#define put(text) lch_buffer_string(out, text)
#define NUMBER "<td class=\"number\">"
#define NUMBER_HEAD "<th class=\"number\">"

static void add_code(lch_buffer *out, const char *text) {
    put("<code>");
    lch_html_text(out, text);
    put("</code>");
}

static void add_spec(lch_buffer *out, const char *spec) {
    if (*spec)
        add_code(out, spec);
    else
        put("no partitioning");
}

static void add_count_cell(lch_buffer *out, int64_t count) {
    put(NUMBER);
    if (count < 0)
        put("unknown");
    else
        lch_html_count(out, count, NULL);
}

static void add_size_cell(lch_buffer *out, int64_t bytes) {
    put(NUMBER);
    lch_format_size(out, bytes);
}

static void add_gauge_cell(lch_buffer *out, int64_t value, int64_t greatest) {
    put("<td class=\"gauge\"><div style=\"");
    lch_html_length(out, "width", value ? LCH_MAX((double)value / (double)greatest, 0.01) : 0);
    put("\"></div>");
}

static void add_figure(lch_buffer *out, const char *title, int64_t count) {
    lch_buffer_printf(out, "<div><dt>%s<dd>", title);
    lch_html_count(out, count, NULL);
    put("</div>");
}

static void add_header(lch_buffer *out, const lch_figures *figures) {
    const lch_table *table = figures->table;
    put("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" "
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>");
    lch_html_text(out, table->label);
    lch_buffer_printf(out, "</title>\n<style>\n%s</style>\n<header><h1>", lch_report_style);
    lch_html_text(out, table->label);
    lch_buffer_printf(out, "</h1><p><span class=\"format\">%s</span> table with ",
                      table->format->name);
    const char *spec = figures->spec_names[table->spec - table->specs];
    put(*spec ? "partitions by " : "");
    add_spec(out, spec);
    put("</p>\n<dl>");
    if (figures->rows >= 0)
        add_figure(out, figures->overlaid_files ? "Rows in data files" : "Rows", figures->rows);
    put("<div><dt>Size<dd>");
    lch_format_size(out, figures->volume.bytes);
    put("</div>");
    add_figure(out, "Files", figures->volume.files);
    add_figure(out, "Partitions", (int64_t)figures->partition_count);
    if (!table->format->unversioned)
        add_figure(out, "Versions", (int64_t)table->version_count);
    put("</dl></header>\n");
}

static void add_filter_summary(lch_buffer *out, const lch_figures *figures) {
    put("<p id=\"filter\">");
    add_code(out, figures->filter);
    put(" reads ");
    lch_html_count(out, (int64_t)figures->partitions_read, NULL);
    put(" of ");
    lch_html_count(out, (int64_t)figures->partition_count, "partition");
    put(" and ");
    lch_html_count(out, figures->volume.files_read, NULL);
    put(" of ");
    lch_html_count(out, figures->volume.files, "file");
    put(": ");
    lch_html_share(out, figures->volume.bytes_read, figures->volume.bytes);
    put(" of the bytes. Pale tiles are skipped.</p>\n");
}

static void add_legend(lch_buffer *out, const lch_figures *figures) {
    const lch_table *table = figures->table;
    put("<table id=\"specs\"><tr><th>Spec" NUMBER_HEAD "Files" NUMBER_HEAD "Size");
    put(figures->filter ? NUMBER_HEAD "Files read" NUMBER_HEAD "Size read" : "");
    for (size_t i = 0; i < table->spec_count; i++) {
        const lch_volume *volume = &figures->spec_volumes[i];
        bool is_current = &table->specs[i] == table->spec;
        if (!volume->files && !is_current)
            continue;
        lch_buffer_printf(out, "\n<tr><td><span class=\"swatch spec%zu\"></span>",
                          i % LCH_SPEC_COLOURS);
        add_spec(out, figures->spec_names[i]);
        put(is_current ? " <span class=\"quiet\">(current)</span>" : "");
        add_count_cell(out, volume->files);
        add_size_cell(out, volume->bytes);
        if (figures->filter) {
            add_count_cell(out, volume->files_read);
            add_size_cell(out, volume->bytes_read);
        }
    }
    put("</table>\n");
}

static void add_partition_row(lch_buffer *out, const lch_partition_figures *partition) {
    lch_buffer_printf(out, "\n<tr class=\"spec%zu\"><td>", partition->spec % LCH_SPEC_COLOURS);
    lch_html_text(out, lch_partition_label(partition));
}

static void add_partitions_read(lch_buffer *out, const lch_figures *figures) {
    put("<details id=\"read\"><summary>The partitions that it reads</summary><table>"
        "<tr><th>Partition" NUMBER_HEAD "Files read" NUMBER_HEAD "Size read");
    size_t listed = 0;
    for (size_t i = 0; i < figures->partition_count && listed < LISTED_READ_PARTITIONS; i++) {
        const lch_partition_figures *partition = figures->partitions[i];
        if (!partition->volume.files_read)
            continue;
        listed++;
        add_partition_row(out, partition);
        add_count_cell(out, partition->volume.files_read);
        add_size_cell(out, partition->volume.bytes_read);
    }
    if (listed < figures->partitions_read) {
        put("\n<tr><td colspan=\"3\">and ");
        lch_html_count(out, (int64_t)(figures->partitions_read - listed), "smaller one");
    }
    put("</table></details>\n");
}

static void add_file_sizes(lch_buffer *out, const lch_figures *figures) {
    const int64_t *counts = figures->size_classes;
    size_t first = 0, end = LCH_SIZE_CLASSES;
    int64_t most = 0;
    while (!counts[first])
        first++;
    while (!counts[end - 1])
        end--;
    for (size_t i = first; i < end; i++)
        most = LCH_MAX(most, counts[i]);
    put("<section id=\"sizes\"><h2>File sizes</h2><p>The median file has ");
    lch_format_size(out, figures->median_file_bytes);
    put(".</p><table>");
    for (size_t i = first; i < end; i++) {
        put(i ? "\n<tr><td>" : "\n<tr><td>under ");
        lch_format_size(out, lch_size_class_limit(i ? i - 1 : 0));
        put(i + 1 == LCH_SIZE_CLASSES ? " and more" : i ? " to " : "");
        if (i && i + 1 < LCH_SIZE_CLASSES)
            lch_format_size(out, lch_size_class_limit(i));
        add_gauge_cell(out, counts[i], most);
        put(NUMBER);
        lch_html_count(out, counts[i], "file");
    }
    put("</table></section>\n");
}

static void add_skew(lch_buffer *out, const lch_figures *figures) {
    int64_t largest = figures->partitions[0]->volume.bytes;
    int64_t median = figures->partitions[figures->partition_count / 2]->volume.bytes;
    int64_t tenths =
        (int64_t)LCH_MIN(10 * (double)largest / (double)LCH_MAX(median, 1) + 0.5, 1e15);
    put("<section id=\"skew\"><h2>Skew</h2><p>");
    if (figures->partition_count == 1)
        put("One partition holds everything.");
    else
        lch_buffer_printf(out, "The largest partition is %" PRId64 ".%d times the median%s.",
                          tenths / 10, (int)(tenths % 10),
                          tenths / 10 >= SKEWED ? ", so filters on it gain little" : "");
    put("</p><table>");
    for (size_t i = 0; i < LCH_MIN(figures->partition_count, LISTED_PARTITIONS); i++) {
        int64_t bytes = figures->partitions[i]->volume.bytes;
        add_partition_row(out, figures->partitions[i]);
        add_gauge_cell(out, bytes, largest);
        put(NUMBER);
        lch_html_share(out, bytes, figures->volume.bytes);
    }
    put("</table></section>\n");
}

static void add_deletes(lch_buffer *out, const lch_figures *figures) {
    static const char *const kinds[] = {[LCH_DELETED_POSITIONS] = "Deletes by position",
                                        [LCH_DELETED_KEYS] = "Deletes by key",
                                        [LCH_KEYED_LOG] = "Logs of updates and deletes"};
    put("<section id=\"deletes\"><h2>Deletes waiting for compaction</h2><p>");
    if (!figures->overlaid_files) {
        put("None.</p></section>\n");
        return;
    }
    int64_t partitions = 0;
    for (size_t i = 0; i < figures->partition_count; i++)
        partitions += figures->partitions[i]->overlaid_files > 0;
    put("Each read applies them to ");
    lch_html_count(out, figures->overlaid_files, "data file");
    put(" in ");
    lch_html_count(out, partitions, "partition");
    put(". <code>OPTIMIZE</code> folds them in.</p><table><tr><th>Kind" NUMBER_HEAD
        "Count" NUMBER_HEAD "Rows" NUMBER_HEAD "Size");
    for (size_t i = 0; i < LCH_COUNT(kinds); i++) {
        if (!figures->overlays[i].files)
            continue;
        lch_buffer_printf(out, "\n<tr><td>%s", kinds[i]);
        add_count_cell(out, figures->overlays[i].files);
        add_count_cell(out, figures->overlays[i].rows);
        add_size_cell(out, figures->overlays[i].bytes);
    }
    put("</table></section>\n");
}

static void add_spec_change(lch_buffer *out, const char *before, const char *after) {
    if (!before || strcmp(before, after) == 0)
        return;
    put("\n<tr class=\"change\"><td colspan=\"3\">Changed from ");
    add_spec(out, before);
    put(" to ");
    add_spec(out, after);
}

static void add_history(lch_buffer *out, const lch_figures *figures) {
    const lch_table *table = figures->table;
    put("<section id=\"history\"><h2>History</h2>");
    if (!figures->version_count) {
        put(table->format->unversioned ? "<p>This format keeps none.</p></section>\n"
                                       : "<p>Nothing has been written yet.</p></section>\n");
        return;
    }
    put("<table><tr><th>Time (UTC)<th>Operation" NUMBER_HEAD "Version");
    const char *later_spec = figures->spec_names[table->spec - table->specs];
    for (size_t i = 0; i < figures->version_count; i++) {
        const lch_version_figures *entry = &figures->versions[i];
        add_spec_change(out, entry->spec, later_spec);
        later_spec = entry->spec ? entry->spec : later_spec;
        char time[LCH_TIME_TEXT];
        size_t size = lch_format_timestamp(time, entry->version->timestamp_ms / 1000, 1, ' ');
        lch_buffer_printf(out, "\n<tr><td>%.*s<td>", (int)size, time);
        lch_html_text(out, entry->version->operation ? entry->version->operation : "");
        put(entry->version == table->current ? " <span class=\"quiet\">(current)</span>" : "");
        lch_buffer_printf(out, NUMBER "%" PRId64, entry->version->id);
    }
    if (figures->version_count < table->version_count) {
        put("\n<tr><td colspan=\"3\">and ");
        lch_html_count(out, (int64_t)(table->version_count - figures->version_count),
                       "earlier version");
    }
    put("</table></section>\n");
}

lochan_status lch_report_page(lch_arena *arena, const lch_figures *figures, lch_buffer *out,
                              lochan_error *err) {
    add_header(out, figures);
    put("<section id=\"partitions\"><h2>Partitions by size</h2>\n");
    if (figures->volume.files) {
        if (figures->filter)
            add_filter_summary(out, figures);
        LCH_TRY(lch_report_map(arena, figures, out, err));
        add_legend(out, figures);
        if (figures->partitions_read)
            add_partitions_read(out, figures);
        put("</section>\n<div class=\"pair\">\n");
        add_file_sizes(out, figures);
        add_skew(out, figures);
        put("</div>\n");
        add_deletes(out, figures);
    } else {
        put("<p>The table has no data files.</p></section>\n");
    }
    add_history(out, figures);
    return lch_buffer_status(out, err);
}
