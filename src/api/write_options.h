/* The options that every write takes. */
#pragma once

#include "api/arguments.h"
#include "engine/write.h"

#define LCH_SUMMARY_PREFIX "summary."
#define LCH_WRITE_OPTIONS "branch " LCH_SUMMARY_PREFIX

static inline lochan_status lch_call_write_options(lch_call *call, lch_write_options *out,
                                                   lochan_error *err) {
    out->branch = lch_call_option(call, "branch");
    for (size_t i = 0; i < call->options.count; i++) {
        lch_option option = call->options.items[i];
        if (lch_starts_with(option.key, LCH_SUMMARY_PREFIX))
            LCH_TRY(lch_options_set(&out->summary, call->arena,
                                    option.key + strlen(LCH_SUMMARY_PREFIX), option.value, err));
    }
    return LOCHAN_OK;
}
