/* A profile in the AWS config and credentials files. */
#pragma once

#include "base/context.h"

/* `name` is NULL for the default profile, which need not exist. The keys are in lower case. */
lochan_status lch_aws_profile(lch_context *ctx, lch_arena *arena, const char *name,
                              lch_options *out, lochan_error *err);
