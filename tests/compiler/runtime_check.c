// Uses the C interface as a demanding caller would. test_library.py builds it against `net` and `other`.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net.h"
#include "other.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

enum { kRows = 128, kColumns = 1024, kCallers = 3, kCalls = 50 };

// The library's requests for memory come here, since the program's definition comes first.
static _Thread_local int allocations;
void* aligned_alloc(size_t alignment, size_t bytes) {
  void* memory = NULL;
  ++allocations;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : NULL;
}

static void* call_repeatedly(void* seed) {
  BatonContext* context = baton_open(&net_module, 2, NULL);
  float *x = malloc(sizeof(float[kRows][kColumns])), y[kRows];
  REQUIRE(context && x && allocations > 0);
  for (int call = 0; call < kCalls; ++call) {
    const float value = (float)(*(int*)seed + call);
    for (int i = 0; i < kRows * kColumns; ++i) x[i] = value;
    allocations = 0;
    REQUIRE(net_main(context, x, y, NULL) == kBatonOk);
    REQUIRE(y[0] == kColumns * (value + 1) && y[kRows - 1] == y[0]);
    REQUIRE(call == 0 || allocations == 0);
  }
  free(x);
  baton_close(context);
  return NULL;
}

static void check_threads(void) {
  pthread_t threads[kCallers];
  int seeds[kCallers] = {0, 1000, 2000};
  for (int i = 0; i < kCallers; ++i)
    REQUIRE(pthread_create(&threads[i], NULL, call_repeatedly, &seeds[i]) == 0);
  for (int i = 0; i < kCallers; ++i) pthread_join(threads[i], NULL);
}

// The child has none of the context's workers, which are asleep at the time of the fork.
static void check_fork(void) {
  static float x[kRows * kColumns], y[kRows];
  BatonContext* context = baton_open(&net_module, 3, NULL);
  usleep(20000);
  const pid_t child = fork();
  for (int call = 0; call < 3; ++call)
    REQUIRE(net_main(context, x, y, NULL) == kBatonOk && y[kRows - 1] == kColumns);
  baton_close(context);
  if (child == 0) _exit(0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

// Results that are left to the context need no new memory either, at a size that has been seen.
static void check_open_extents(void) {
  enum { kMost = 100000 };
  static int32_t elements[kMost];
  for (int i = 0; i < kMost; ++i) elements[i] = 3;
  BatonContext* context = baton_open(&other_module, 1, NULL);
  for (int round = 0; round < 2; ++round) {
    allocations = 0;
    for (int64_t length = 1; length <= kMost; length *= 10) {
      DLTensor input = {elements, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &length, NULL, 0}, output = {0};
      REQUIRE(baton_call(context, 0, &input, 1, &output, 1, NULL) == kBatonOk);
      REQUIRE(((int32_t*)output.data)[length - 1] == 4);
    }
    REQUIRE((allocations > 0) == (round == 0));
  }
  baton_close(context);
}

static void check_packed_calls(BatonContext* context) {
  const int32_t function = baton_find(&other_module, "main");
  int32_t elements[] = {6, -1, 4, -1, 0};
  int64_t shape[] = {2}, strides[] = {2};
  DLTensor input = {elements, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, shape, strides, 0}, output = {0};
  BatonError error;
  REQUIRE(baton_call(context, function, &input, 0, &output, 1, &error) == kBatonBadArgument);
  REQUIRE(strcmp(error.message, "`@main` takes 1 input, but was given 0") == 0);
  REQUIRE(baton_call(context, 99, &input, 1, &output, 1, &error) == kBatonBadArgument);

  shape[0] = 3;
  REQUIRE(baton_call(context, function, &input, 1, &output, 1, &error) == kBatonProgramError);
  REQUIRE(strcmp(error.file, "other.relay") == 0 && error.line == 1);

  shape[0] = 2;
  REQUIRE(baton_call(context, function, &input, 1, &output, 1, &error) == kBatonOk);
  REQUIRE(output.shape[0] == 2 && ((int32_t*)output.data)[0] == 2 && ((int32_t*)output.data)[1] == 3);
}

int main(void) {
  check_threads();
  check_fork();
  check_open_extents();
  BatonContext* context = baton_open(&other_module, 0, NULL);
  check_packed_calls(context);
  baton_close(context);

  static char memory[other_memory_bytes];
  BatonError error;
  REQUIRE(!baton_open_in(&other_module, memory, 100, &error) && strstr(error.message, "too small"));
  check_packed_calls(baton_open_in(&other_module, memory + 1, sizeof memory - 1, NULL));
  puts("passed");
}
