#include "base/system.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static int64_t clock_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

int64_t lch_wall_clock_ms(void) {
    return clock_us(CLOCK_REALTIME) / 1000;
}

int64_t lch_steady_clock_us(void) {
    return clock_us(CLOCK_MONOTONIC);
}

void lch_sleep_us(int64_t micros) {
    nanosleep(&(struct timespec){micros / 1000000, micros % 1000000 * 1000}, NULL);
}

uint64_t lch_random(void) {
    uint64_t value = 0;
    getentropy(&value, sizeof value);
    return value;
}

void lch_uuid_new(char out[LCH_UUID_TEXT]) {
    char bytes[16] = {0};
    getentropy(bytes, sizeof bytes);
    bytes[6] = (char)((bytes[6] & 0x0f) | 0x40); /* version 4 */
    bytes[8] = (char)((bytes[8] & 0x3f) | 0x80);
    lch_uuid_format(out, bytes);
}

static bool dash_before(size_t byte) {
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

void lch_uuid_format(char out[LCH_UUID_TEXT], const char bytes[16]) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < 16; i++) {
        if (dash_before(i))
            *out++ = '-';
        *out++ = digits[(uint8_t)bytes[i] >> 4];
        *out++ = digits[bytes[i] & 15];
    }
    *out = '\0';
}

bool lch_uuid_parse(lch_span text, char bytes[16]) {
    if (text.size != LCH_UUID_TEXT - 1)
        return false;
    const char *at = text.data;
    for (size_t i = 0; i < 16; i++, at += 2) {
        if (dash_before(i) && *at++ != '-')
            return false;
        int high = lch_hex_digit(at[0]), low = lch_hex_digit(at[1]);
        if (high < 0 || low < 0)
            return false;
        bytes[i] = (char)(high << 4 | low);
    }
    return true;
}

/* Reads up to two numbers from a control group's file. "max", for no limit, reads as 0. */
static void read_limit(const char *path, int64_t *first, int64_t *second) {
    char line[64] = "", *rest;
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    *first = strtoll(line, &rest, 10);
    *second = strtoll(rest, NULL, 10);
}

int lch_available_cores(void) {
    cpu_set_t allowed;
    int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : sysconf(_SC_NPROCESSORS_ONLN);
    int64_t quota, period;
    read_limit("/sys/fs/cgroup/cpu.max", &quota, &period);
    if (quota > 0 && period > 0)
        cores = LCH_MIN(cores, (quota + period - 1) / period);
    return (int)LCH_MAX(cores, 1);
}

int64_t lch_available_memory(void) {
    int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), limit, unused;
    read_limit("/sys/fs/cgroup/memory.max", &limit, &unused);
    return limit > 0 ? LCH_MIN(memory, limit) : memory;
}
