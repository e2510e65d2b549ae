#include "format/hive/removal.h"

#include "format/hive/folder.h"
#include "storage/storage.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
/* Hive's 000000_0 has the shortest number. A year has fewer digits. */
#define SHORTEST_NUMBER 6

/* Engines number their files, or give them a UUID: part-0, part.0, data_0, 00000000, 3f2a9c01. */
static bool is_named_by_engine(const char *name) {
    bool has_prefix = lch_starts_with(name, "part") || lch_starts_with(name, "data");
    if (has_prefix && strspn(name + 4, "-._") == 1)
        name += 5;
    else
        has_prefix = false;
    size_t size = strspn(name, HEX_DIGITS);
    bool is_word = strcspn(name, DIGITS) >= size && name[size] != '-';
    return !is_word && size >= (has_prefix ? 1 : SHORTEST_NUMBER);
}

/* In a partition, the folder's name vouches for a Parquet file. */
static bool is_part(const char *name, bool in_partition) {
    if (lch_hive_is_named_parquet(name))
        return in_partition || is_named_by_engine(name);
    return is_named_by_engine(name) && !strchr(name, '.');
}

lochan_status lch_hive_need_removable(const lch_table *table, const lch_names *paths,
                                      lochan_error *err) {
    for (size_t i = 0; !lch_hive_state_of(table)->in_catalog && i < paths->count; i++) {
        const char *path = paths->items[i], *name = lch_path_name(path);
        bool is_staged = name[0] == '.';
        if (!is_staged && !is_part(name, (size_t)(name - path) > strlen(table->location) + 1))
            return lch_fail(err, LOCHAN_INVALID,
                            "%s is not named as a part of a table, so %s may be a folder of "
                            "separate files, and none is removed. If it is the right folder, "
                            "remove that file yourself",
                            path, table->label);
    }
    return LOCHAN_OK;
}
