/* How calls fail. */
#ifndef LOCHAN_ERROR_H
#define LOCHAN_ERROR_H

/* Marks what the shared library exports. */
#define LOCHAN_API __attribute__((visibility("default")))

typedef enum lochan_status {
    LOCHAN_OK = 0,
    LOCHAN_INVALID = 1,     /* a statement, argument or value is wrong */
    LOCHAN_UNSUPPORTED = 2, /* valid, but needs a feature that the message names */
    LOCHAN_CORRUPT = 3,     /* a file is truncated or damaged */
    LOCHAN_IO = 4,
    LOCHAN_NO_MEMORY = 5,
    LOCHAN_CANCELLED = 6,
    LOCHAN_CONFLICT = 7,       /* another writer won, and nothing was committed */
    LOCHAN_COMMIT_UNKNOWN = 8, /* the commit may have landed: look before repeating it */
    LOCHAN_NO_SUCH_FILE = 9,
    LOCHAN_NO_SUCH_TABLE = 10,
    LOCHAN_NO_SUCH_NAMESPACE = 11,
    LOCHAN_TABLE_EXISTS = 12,
    LOCHAN_NAMESPACE_EXISTS = 13,
    LOCHAN_NAMESPACE_NOT_EMPTY = 14,
    LOCHAN_UNAUTHORIZED = 15, /* a catalog's server does not accept the credentials */
    LOCHAN_FORBIDDEN = 16     /* it accepts them, but they do not allow this */
} lochan_status;

/* Owned by the caller, and filled in only when a call fails. */
typedef struct lochan_error {
    lochan_status status;
    char message[1024]; /* UTF-8, ends with NUL */
} lochan_error;

#endif
