/* The library as a whole. */
#ifndef LOCHAN_LIBRARY_H
#define LOCHAN_LIBRARY_H

#include <lochan/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Such as "0.1.0". */
LOCHAN_API const char *lochan_version(void);

/* Frees text, or a list together with its strings. */
LOCHAN_API void lochan_free(void *memory);

#ifdef __cplusplus
}
#endif
#endif
