/* What a table with no atomic commit and no history must refuse. */
#pragma once

#include "table/format.h"

#define LCH_CONVERT_ADVICE "make it an Iceberg or Delta table with `lochan convert`"

/* `what` replaces some of a file's rows, so a crash halfway would double or lose the others. */
static inline lochan_status lch_need_commits(const lch_table *table, const char *what,
                                             lochan_error *err) {
    if (!table->format->unversioned)
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "%s needs an atomic commit, which the %s table %s does not have. Overwrite "
                    "whole partitions, or " LCH_CONVERT_ADVICE,
                    what, table->format->name, table->label);
}

static inline lochan_status lch_need_history(const lch_table *table, const char *what,
                                             lochan_error *err) {
    if (!table->format->unversioned)
        return LOCHAN_OK;
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "%s needs a history, which the %s table %s does not have: " LCH_CONVERT_ADVICE,
                    what, table->format->name, table->label);
}
