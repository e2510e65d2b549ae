/* Makes the library's allocations and I/O go wrong. */
#pragma once

#include <stdbool.h>

typedef enum {
    ALLOCATION_FAILS, /* one allocation */
    IO_FAILS,         /* one I/O call */
    DISK_FILLS,       /* every call that needs space, from one on */
    /* The power goes before one I/O call, or else after the last. Of what was not synced: */
    POWER_LOSES_ALL,
    POWER_KEEPS_NAMES,    /* files are there, but empty */
    POWER_KEEPS_LAST_LINK /* only the newest link is there, as if the disk had reordered */
} fault_kind;

/* Lets `spared` allocations or calls pass first. */
void start_fault(fault_kind kind, long spared);

/* Tells whether the fault was reached. After a power loss, discards what was not synced. */
bool end_fault(void);

/* How far to step from one moment to the next, where a statement has too many to try them all in
 * every run: `usual`, or 1 if LOCHAN_ALL_FAULTS is set. */
long fault_stride(long usual);
