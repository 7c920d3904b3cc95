// Watches the memory of a model with open sizes. test_open_plans.py builds it against `open` and `fixed`,
// which are the same model with any number of rows and with kRows.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixed.h"
#include "open.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

enum { kRows = 3000, kColumns = 64 };

static float input[kRows * kColumns], output[kRows * kColumns], expected[kRows * kColumns];

// The library's requests for memory come to these two, since the program's definitions come first.
static int requests;
void* aligned_alloc(size_t alignment, size_t bytes) {
  void* memory = NULL;
  ++requests;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : NULL;
}
void* mmap(void* address, size_t bytes, int access, int flags, int file, off_t offset) {
  ++requests;
  return (void*)syscall(SYS_mmap, address, bytes, access, flags, file, offset);
}

/// Rows do not depend on each other, so any number of them give the start of the expected result.
static BatonStatus call_with(BatonContext* context, int64_t rows) {
  int64_t shape[] = {rows, kColumns};
  const DLTensor x = {input, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  DLTensor y = {output, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  memset(output, 0, sizeof output);
  const BatonStatus status = baton_call(context, 0, &x, 1, &y, 1, NULL);
  for (int64_t i = 0; status == kBatonOk && i < rows * kColumns; ++i)
    REQUIRE(output[i] > expected[i] - 1e-4F && output[i] < expected[i] + 1e-4F);
  return status;
}

static void check_requests(int threads) {
  BatonContext* context = baton_open(&open_module, threads, NULL);
  REQUIRE(call_with(context, 10) == kBatonOk);
  requests = 0;
  REQUIRE(call_with(context, kRows) == kBatonOk);
  REQUIRE(requests == 1);
  // These are more sizes than a context remembers, and none needs more than the largest did.
  for (int round = 0; round < 2; ++round) {
    for (int64_t rows = kRows; rows > 0; rows = rows * 2 / 3) REQUIRE(call_with(context, rows) == kBatonOk);
    REQUIRE(call_with(context, 0) == kBatonOk);
  }
  REQUIRE(requests == 1);
  baton_close(context);
}

static void check_callers_memory(void) {
  static char memory[fixed_memory_bytes + fixed_memory_bytes / 10];
  BatonContext* context = baton_open_in(&open_module, memory + 1, sizeof memory - 1, NULL);
  requests = 0;
  REQUIRE(call_with(context, kRows) == kBatonOk && call_with(context, 1) == kBatonOk);
  context = baton_open_in(&open_module, memory, sizeof memory / 2, NULL);
  REQUIRE(call_with(context, kRows) == kBatonSystemError && call_with(context, kRows / 4) == kBatonOk);
  REQUIRE(requests == 0);
}

int main(void) {
  for (int i = 0; i < kRows * kColumns; ++i) input[i] = (float)(i * 7 % 23) / 23;
  BatonContext* context = baton_open(&fixed_module, 1, NULL);
  REQUIRE(fixed_main(context, input, expected, NULL) == kBatonOk);
  baton_close(context);
  check_requests(1);
  check_requests(3);
  check_callers_memory();
  puts("passed");
}
