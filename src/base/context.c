#include "base/context.h"

#include "base/system.h"
#include "base/tasks.h"

#include <stdarg.h>
#include <stdio.h>

lch_context lch_context_aside(const lch_context *ctx) {
    return (lch_context){.threads = 1,
                         .memory_limit = ctx->memory_limit,
                         .settings = ctx->settings,
                         .access = ctx->access};
}

lochan_status lch_context_check(lch_context *ctx, lochan_error *err) {
    if (ctx->progress && !lch_on_pool_thread() && !ctx->cancelled) {
        int64_t now = lch_steady_clock_us();
        if (now - ctx->last_progress_us >= LCH_PROGRESS_INTERVAL_US) {
            ctx->last_progress_us = now;
            if (ctx->progress(ctx->user, ctx->rows))
                ctx->cancelled = true;
        }
    }
    return ctx->cancelled ? lch_fail(err, LOCHAN_CANCELLED, "cancelled") : LOCHAN_OK;
}

void lch_notice(lch_context *ctx, const char *format, ...) {
    if (!ctx->notice)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    message[lch_utf8_valid_size(lch_span_of(message))] = '\0';
    ctx->notice(ctx->user, message);
}
