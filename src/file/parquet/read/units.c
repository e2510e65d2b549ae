#include "file/parquet/units.h"

#include "file/parquet/read/metadata.h"

bool lch_parquet_counts_millis(const lch_parquet_file *file, const lch_field *leaf) {
    return file->leaves[file->nodes[leaf->ordinal].leaf].conversion == LCH_CONVERT_MILLIS;
}
