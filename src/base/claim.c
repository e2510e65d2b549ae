#include "base/claim.h"

#include "base/hash.h"
#include "base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PREFIX "lochan"
#define SLOTS 1024 /* a claim beyond these ends only with its process */

/* The numbers in a claim's text. COPY tells apart several copies of the library in one process. */
enum { MACHINE, PROCESS, COPY, SLOT, SERIAL, NUMBERS };

/* The serial of each claim in progress. Slot 0 stands for none. */
static _Atomic uint64_t running[SLOTS];

/* Equal only where process ids mean the same. 0 if that cannot be told. */
static uint64_t machine(void) {
    struct {
        char boot[64], processes[64], host[256];
    } names = {0};
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool known = file && fgets(names.boot, sizeof names.boot, file) &&
                 readlink("/proc/self/ns/pid", names.processes, sizeof names.processes) > 0 &&
                 gethostname(names.host, sizeof names.host) == 0;
    if (file)
        fclose(file);
    return known ? lch_hash_bytes((lch_span){(const char *)&names, sizeof names}) : 0;
}

static uint64_t this_copy(void) {
    return (uint32_t)lch_hash_word((uintptr_t)running);
}

void lch_claim_start(lch_claim *claim) {
    uint64_t serial = lch_random() | 1;
    claim->slot = 0;
    for (size_t slot = 1; !claim->slot && slot < SLOTS; slot++)
        if (atomic_compare_exchange_strong(&running[slot], &(uint64_t){0}, serial))
            claim->slot = slot;
    snprintf(claim->text, sizeof claim->text, PREFIX "-%" PRIx64 "-%x-%" PRIx64 "-%zx-%" PRIx64,
             machine(), (unsigned)getpid(), this_copy(), claim->slot, serial);
}

void lch_claim_end(lch_claim *claim) {
    running[claim->slot] = 0;
    claim->slot = 0;
}

bool lch_is_claim(const char *text) {
    return lch_starts_with(text, PREFIX "-");
}

bool lch_claim_has_ended(const char *text) {
    uint64_t numbers[NUMBERS];
    if (!lch_is_claim(text))
        return false;
    char *at = (char *)text + strlen(PREFIX);
    for (size_t i = 0; i < NUMBERS; i++) {
        if (*at != '-')
            return false;
        numbers[i] = strtoull(at + 1, &at, 16);
    }
    if (!numbers[MACHINE] || numbers[MACHINE] != machine() || numbers[PROCESS] > INT32_MAX)
        return false;
    if ((pid_t)numbers[PROCESS] != getpid())
        return kill((pid_t)numbers[PROCESS], 0) != 0 && errno == ESRCH;
    return numbers[COPY] == this_copy() && numbers[SLOT] && numbers[SLOT] < SLOTS &&
           running[numbers[SLOT]] != numbers[SERIAL];
}
