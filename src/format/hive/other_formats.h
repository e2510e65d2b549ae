/* Keeps Hive out of the folders of other formats, whose dead files would come back as rows. */
#pragma once

#include "base/context.h"

#define LCH_ICEBERG_METADATA_FOLDER "metadata"

/* Whether other formats' metadata goes by this name. */
bool lch_hive_is_marker(const char *name);

/* Whether the folder itself has such a name in it. */
lochan_status lch_hive_has_marker(lch_context *ctx, lch_arena *arena, const char *folder,
                                  bool *found, lochan_error *err);

/* Fails with LOCHAN_INVALID if the folder is another format's table. */
lochan_status lch_hive_refuse_other_table(lch_context *ctx, lch_arena *arena, const char *folder,
                                          lochan_error *err);

/* Also if it is a part of one. A folder that was converted from Hive stays Hive's too. */
lochan_status lch_hive_refuse_other_formats(lch_context *ctx, lch_arena *arena, const char *folder,
                                            lochan_error *err);
