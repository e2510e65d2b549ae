/* Limits on a schema, wherever it comes from. */
#pragma once

/* A NULL takes the whole width in memory and next to nothing in a file. This is 4,096 floats. */
#define LCH_MAX_FIXED_BYTES 16384
