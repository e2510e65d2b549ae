/* The library as a whole. */
#ifndef LOCHAN_LIBRARY_H
#define LOCHAN_LIBRARY_H

#include <lochan/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Such as "0.1.0". The text is static. */
LOCHAN_API const char *lochan_version(void);

/* Frees text, bytes, or a list together with what it points to, that a call handed out. */
LOCHAN_API void lochan_free(void *memory);

#ifdef __cplusplus
}
#endif
#endif
