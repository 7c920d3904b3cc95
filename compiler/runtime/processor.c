// Which instructions this processor has.
#include <string.h>

#include "compiler/runtime/system.h"

#if defined(__x86_64__)

#include <cpuid.h>

enum { kEax, kEbx, kEcx, kEdx };
/// The register state that the operating system must save, as bits of XCR0.
enum { kAnyState = 0, kAvxState = 0x06, kAvx512State = 0xE6 };

static const struct {
  const char* name;
  unsigned leaf, subleaf, reg, bit, state;
} kFeatureBits[] = {
    {"sse3", 1, 0, kEcx, 0, kAnyState},
    {"ssse3", 1, 0, kEcx, 9, kAnyState},
    {"sse4.1", 1, 0, kEcx, 19, kAnyState},
    {"sse4.2", 1, 0, kEcx, 20, kAnyState},
    {"movbe", 1, 0, kEcx, 22, kAnyState},
    {"popcnt", 1, 0, kEcx, 23, kAnyState},
    {"fma", 1, 0, kEcx, 12, kAvxState},
    {"avx", 1, 0, kEcx, 28, kAvxState},
    {"f16c", 1, 0, kEcx, 29, kAvxState},
    {"bmi", 7, 0, kEbx, 3, kAnyState},
    {"bmi2", 7, 0, kEbx, 8, kAnyState},
    {"avx2", 7, 0, kEbx, 5, kAvxState},
    {"gfni", 7, 0, kEcx, 8, kAnyState},
    {"avx512f", 7, 0, kEbx, 16, kAvx512State},
    {"avx512dq", 7, 0, kEbx, 17, kAvx512State},
    {"avx512ifma", 7, 0, kEbx, 21, kAvx512State},
    {"avx512cd", 7, 0, kEbx, 28, kAvx512State},
    {"avx512bw", 7, 0, kEbx, 30, kAvx512State},
    {"avx512vl", 7, 0, kEbx, 31, kAvx512State},
    {"avx512vbmi", 7, 0, kEcx, 1, kAvx512State},
    {"avx512vbmi2", 7, 0, kEcx, 6, kAvx512State},
    {"avx512vnni", 7, 0, kEcx, 11, kAvx512State},
    {"avx512bitalg", 7, 0, kEcx, 12, kAvx512State},
    {"avx512vpopcntdq", 7, 0, kEcx, 14, kAvx512State},
    {"avx512fp16", 7, 0, kEdx, 23, kAvx512State},
    {"avxvnni", 7, 1, kEax, 4, kAvxState},
    {"avx512bf16", 7, 1, kEax, 5, kAvx512State},
    {"avxifma", 7, 1, kEax, 23, kAvxState},
    {"avxvnniint8", 7, 1, kEdx, 4, kAvxState},
    {"avxneconvert", 7, 1, kEdx, 5, kAvxState},
    {"avxvnniint16", 7, 1, kEdx, 10, kAvxState},
    {"avx10.1", 7, 1, kEdx, 19, kAvx512State},
    {"egpr", 7, 1, kEdx, 21, kAnyState},
    {"lzcnt", 0x80000001, 0, kEcx, 5, kAnyState},
    {"sse4a", 0x80000001, 0, kEcx, 6, kAnyState},
    {"xop", 0x80000001, 0, kEcx, 11, kAvxState},
    {"fma4", 0x80000001, 0, kEcx, 16, kAvxState},
    {"tbm", 0x80000001, 0, kEcx, 21, kAnyState},
};

static int cpuid_bit(unsigned leaf, unsigned subleaf, unsigned reg, unsigned bit) {
  unsigned regs[4];
  return __get_cpuid_count(leaf, subleaf, &regs[kEax], &regs[kEbx], &regs[kEcx], &regs[kEdx]) &&
         (regs[reg] >> bit & 1);
}

static int saves_state(unsigned state) {
  if (state == kAnyState) return 1;
  const unsigned xgetbv_bit = 27;
  if (!cpuid_bit(1, 0, kEcx, xgetbv_bit)) return 0;
  unsigned low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return (low & state) == state;
}

int baton_processor_has(const char* feature) {
  for (size_t i = 0; i < sizeof kFeatureBits / sizeof *kFeatureBits; ++i) {
    if (strcmp(kFeatureBits[i].name, feature) != 0) continue;
    return cpuid_bit(kFeatureBits[i].leaf, kFeatureBits[i].subleaf, kFeatureBits[i].reg,
                     kFeatureBits[i].bit) &&
           saves_state(kFeatureBits[i].state);
  }
  return 1;
}

#elif defined(__aarch64__) && !defined(BATON_BARE)

#include <sys/auxv.h>

static const struct {
  const char* name;
  unsigned long word;
  unsigned bit;
} kFeatureBits[] = {
    {"neon", AT_HWCAP, 1},     {"fullfp16", AT_HWCAP, 9}, {"rdm", AT_HWCAP, 12},     {"sha3", AT_HWCAP, 17},
    {"dotprod", AT_HWCAP, 20}, {"sve", AT_HWCAP, 22},     {"fp16fml", AT_HWCAP, 23}, {"sve2", AT_HWCAP2, 1},
    {"i8mm", AT_HWCAP2, 13},   {"bf16", AT_HWCAP2, 14},
};

int baton_processor_has(const char* feature) {
  for (size_t i = 0; i < sizeof kFeatureBits / sizeof *kFeatureBits; ++i) {
    if (strcmp(kFeatureBits[i].name, feature) == 0)
      return (int)(getauxval(kFeatureBits[i].word) >> kFeatureBits[i].bit & 1);
  }
  return 1;
}

#else

int baton_processor_has(const char* feature) { return (void)feature, 1; }

#endif
