#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>

bool lch_use_avx2;

#if LCH_HAS_AVX2_KERNELS
__attribute__((constructor)) static void choose_kernels(void) {
    const char *setting = getenv("LOCHAN_SIMD");
    __builtin_cpu_init();
    lch_use_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                   __builtin_cpu_supports("bmi2") && !(setting && strcmp(setting, "off") == 0);
}
#endif
