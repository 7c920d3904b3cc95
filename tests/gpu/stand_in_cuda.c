// Stands in for libcuda.so.1. It computes nothing, and adds a line to launches.txt for each kernel that would
// run, with that kernel's name and number of blocks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/runtime/gpu/cuda_api.h"

enum { kGraphBytes = 1 << 16 };
/// The lines of the graph that is being recorded, if one is.
static char* recording;

static int note(const char* lines) {
  FILE* log = fopen("launches.txt", "a");
  return !log || fputs(lines, log) < 0 || fclose(log) != 0;
}

int cuLaunchKernelEx(const CudaLaunchConfig* config, void* function, void** arguments, void** extra) {
  char line[200];
  snprintf(line, sizeof line, "%s %u\n", (const char*)function, config->blocks[0]);
  if (!recording) return note(line);
  strncat(recording, line, kGraphBytes - 1 - strlen(recording));
  return 0;
}

int cuStreamBeginCapture_v2(void* stream, int mode) { return !(recording = calloc(kGraphBytes, 1)); }

int cuStreamEndCapture(void* stream, void** graph) {
  *graph = recording;
  recording = NULL;
  return 0;
}

int cuGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long flags) {
  *executable = graph;
  return 0;
}

int cuGraphLaunch(void* executable, void* stream) { return note(executable); }

int cuStreamSynchronize(void* stream) { return 0; }

int cuModuleGetFunction(void** function, void* module, const char* name) {
  return !(*function = strdup(name));
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = attribute == kCudaCapabilityMajor ? 8 : 0;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) { return !(*context = malloc(1)); }

int cuMemAlloc_v2(void** address, size_t bytes) { return !(*address = malloc(bytes)); }

/// Each call ends by fetching its result.
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t bytes, void* stream) { return note("end\n"); }

#define BATON_SUCCEED(name) \
  int name(void) { return 0; }
BATON_SUCCEED(cuInit)
BATON_SUCCEED(cuGetErrorString)
BATON_SUCCEED(cuDeviceGet)
BATON_SUCCEED(cuDevicePrimaryCtxRelease_v2)
BATON_SUCCEED(cuCtxPushCurrent_v2)
BATON_SUCCEED(cuCtxPopCurrent_v2)
BATON_SUCCEED(cuModuleLoadDataEx)
BATON_SUCCEED(cuModuleUnload)
BATON_SUCCEED(cuFuncSetAttribute)
BATON_SUCCEED(cuMemFree_v2)
BATON_SUCCEED(cuMemcpyHtoDAsync_v2)
BATON_SUCCEED(cuMemcpyDtoDAsync_v2)
BATON_SUCCEED(cuStreamCreate)
BATON_SUCCEED(cuStreamDestroy_v2)
BATON_SUCCEED(cuGraphDestroy)
BATON_SUCCEED(cuGraphExecDestroy)
