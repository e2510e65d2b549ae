/* What the machine offers: clocks, randomness and UUIDs, cores and memory. */
#pragma once

#include "base/span.h"

#define LCH_UUID_TEXT 37 /* with the NUL */

int64_t lch_wall_clock_ms(void);
int64_t lch_steady_clock_us(void);
void lch_sleep_us(int64_t micros);

uint64_t lch_random(void); /* from the kernel, so safe across fork */
void lch_uuid_new(char out[LCH_UUID_TEXT]);
void lch_uuid_format(char out[LCH_UUID_TEXT], const char bytes[16]);
bool lch_uuid_parse(lch_span text, char bytes[16]);

/* Both respect the process's affinity and control group. */
int lch_available_cores(void);
int64_t lch_available_memory(void);
