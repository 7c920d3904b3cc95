// Runs PTX on the first CUDA device, in its primary context, which other libraries in the process share.
#include <stdlib.h>
#include <string.h>

#include "compiler/runtime/gpu/cuda_api.h"
#include "compiler/runtime/gpu/drivers.h"
#include "compiler/runtime/gpu/gpu.h"

/// Kernels read and write memory in pieces this large.
enum { kVectorBytes = 16 };
/// Callers often take turns with a few sets of tensors, and each set needs a graph of its own.
enum { kReplaysPerPlan = 4 };

/// A plan with certain steps and arguments. It gets a graph when it is run for the second time.
typedef struct Replay {
  BatonWork work;
  void* graph;
} Replay;

typedef struct Plan {
  Replay replays[kReplaysPerPlan];
  int oldest;
} Plan;

typedef struct Cuda {
  BatonGpu gpu;
  CudaApi api;
  int device;
  void* context;
  /// It keeps order with the default stream, on which callers are likely to make their inputs.
  void* stream;
  /// It keeps order with no other, since capturing would then forbid their use by other threads.
  void* capture_stream;
  void** modules;
  void** functions;
  Plan* plans;
  int32_t plan_count;
} Cuda;

static int cuda_check(Cuda* cuda, int error, const char* action) {
  if (error == 0) return 0;
  const char* text = NULL;
  if (cuda->api.cuGetErrorString(error, &text) != 0) text = "unknown error";
  return baton_gpu_fail(&cuda->gpu, "CUDA could not %s: %s (error %d)", action, text, error);
}

static int enter(Cuda* cuda) {
  return cuda_check(cuda, cuda->api.cuCtxPushCurrent_v2(cuda->context), "use the device");
}

/// Gives the thread back the context that it had, and passes `result` on.
static int leave(Cuda* cuda, int result) {
  void* context = NULL;
  const int error = cuda->api.cuCtxPopCurrent_v2(&context);
  return result ? result : cuda_check(cuda, error, "use the device");
}

static int find_device(Cuda* cuda, int* architecture) {
#define BATON_CUDA_IMPORT(name, parameters) {#name, offsetof(CudaApi, name)},
  static const BatonImport kImports[] = {BATON_CUDA_FUNCTIONS(BATON_CUDA_IMPORT)};
#undef BATON_CUDA_IMPORT
  const CudaApi* api = &cuda->api;
  if (baton_gpu_import(&cuda->gpu, "CUDA", "libcuda.so.1", kImports, sizeof kImports / sizeof *kImports,
                       &cuda->api))
    return kBatonDeviceFailed;
  const int error = api->cuInit(0);
  if (error == kCudaNoDevice) return baton_gpu_fail(&cuda->gpu, "no CUDA device was found");
  int major = 0, minor = 0;
  if (cuda_check(cuda, error, "start") ||
      cuda_check(cuda, api->cuDeviceGet(&cuda->device, 0), "find a device") ||
      cuda_check(cuda, api->cuDeviceGetAttribute(&major, kCudaCapabilityMajor, cuda->device),
                 "query the device") ||
      cuda_check(cuda, api->cuDeviceGetAttribute(&minor, kCudaCapabilityMinor, cuda->device),
                 "query the device")) {
    return kBatonDeviceFailed;
  }
  *architecture = 10 * major + minor;
  return 0;
}

int baton_cuda_architecture(void) {
  Cuda cuda = {0};
  int architecture = 0;
  return find_device(&cuda, &architecture) ? 0 : architecture;
}

static int load_module(Cuda* cuda, int64_t index) {
  char log[400] = "";
  int keys[] = {kCudaJitErrorLog, kCudaJitErrorLogBytes};
  void* values[] = {log, (void*)sizeof log};
  const char* text = cuda->gpu.text + cuda->gpu.modules[index].text;
  const int error = cuda->api.cuModuleLoadDataEx(&cuda->modules[index], text, 2, keys, values);
  if (error && log[0]) return baton_gpu_fail(&cuda->gpu, "CUDA could not load the kernels: %s", log);
  return cuda_check(cuda, error, "load the kernels");
}

static int load_function(Cuda* cuda, int64_t index) {
  const BatonImageStep* step = &cuda->gpu.steps[index];
  void** function = &cuda->functions[index];
  const char* name = cuda->gpu.text + step->name;
  if (cuda_check(cuda, cuda->api.cuModuleGetFunction(function, cuda->modules[step->module], name),
                 "find a kernel"))
    return kBatonDeviceFailed;
  return cuda_check(cuda,
                    cuda->api.cuFuncSetAttribute(*function, kCudaMostDynamicSharedBytes, step->shared_bytes),
                    "give a kernel its shared memory");
}

static int load_program(Cuda* cuda) {
  const BatonImageHeader* header = cuda->gpu.header;
  cuda->modules = calloc(header->module_count + 1, sizeof(void*));
  cuda->functions = calloc(header->step_count + 1, sizeof(void*));
  if (!cuda->modules || !cuda->functions) return baton_gpu_fail(&cuda->gpu, "out of memory");
  for (int64_t i = 0; i < header->module_count; ++i) {
    if (load_module(cuda, i)) return kBatonDeviceFailed;
  }
  for (int64_t i = 0; i < header->step_count; ++i) {
    if (load_function(cuda, i)) return kBatonDeviceFailed;
  }
  if (cuda_check(cuda, cuda->api.cuStreamCreate(&cuda->stream, 0), "make a stream"))
    return kBatonDeviceFailed;
  return cuda_check(cuda, cuda->api.cuStreamCreate(&cuda->capture_stream, kCudaNonBlockingStream),
                    "make a stream");
}

static int set_up(Cuda* cuda) {
  int architecture = 0;
  if (find_device(cuda, &architecture)) return kBatonDeviceFailed;
  // The code for sm_90 has instructions that later devices lack.
  const int64_t wanted = cuda->gpu.header->architecture;
  if (architecture < wanted || (wanted == 90 && architecture != wanted)) {
    return baton_gpu_fail(&cuda->gpu,
                          "the program was compiled for sm_%d, but the GPU is sm_%d; see `--gpu-arch`",
                          (int)wanted, architecture);
  }
  if (cuda_check(cuda, cuda->api.cuDevicePrimaryCtxRetain(&cuda->context, cuda->device), "open the device")) {
    cuda->context = NULL;
    return kBatonDeviceFailed;
  }
  return enter(cuda) ? kBatonDeviceFailed : leave(cuda, load_program(cuda));
}

static void forget(Cuda* cuda, Replay* replay) {
  if (replay->graph) cuda->api.cuGraphExecDestroy(replay->graph);
  free(replay->work.steps);
  free(replay->work.arguments);
  *replay = (Replay){0};
}

/// Errors are ignored here, so that the message of the one that led to closing is kept.
static void release_resources(Cuda* cuda) {
  const CudaApi* api = &cuda->api;
  if (cuda->stream) api->cuStreamSynchronize(cuda->stream);
  for (int32_t plan = 0; plan < cuda->plan_count; ++plan) {
    for (int i = 0; i < kReplaysPerPlan; ++i) forget(cuda, &cuda->plans[plan].replays[i]);
  }
  if (cuda->gpu.status) api->cuMemFree_v2(cuda->gpu.status);
  if (cuda->stream) api->cuStreamDestroy_v2(cuda->stream);
  if (cuda->capture_stream) api->cuStreamDestroy_v2(cuda->capture_stream);
  for (int64_t i = 0; cuda->modules && i < cuda->gpu.header->module_count; ++i) {
    if (cuda->modules[i]) api->cuModuleUnload(cuda->modules[i]);
  }
}

static void cuda_close(void* state) {
  Cuda* cuda = state;
  if (cuda->context && cuda->api.cuCtxPushCurrent_v2(cuda->context) == 0) {
    release_resources(cuda);
    leave(cuda, kBatonDeviceFailed);
  }
  if (cuda->context) cuda->api.cuDevicePrimaryCtxRelease_v2(cuda->device);
  free(cuda->plans);
  free(cuda->functions);
  free(cuda->modules);
  baton_gpu_close(&cuda->gpu);
}

static void* cuda_open(const void* code, int64_t code_bytes, char* message, int32_t message_bytes) {
  Cuda* cuda = baton_gpu_open(&baton_cuda_device, sizeof(Cuda), code, code_bytes, message, message_bytes);
  if (!cuda || set_up(cuda) == 0) return cuda;
  cuda_close(cuda);
  return NULL;
}

static void* cuda_allocate(void* state, int64_t bytes) {
  Cuda* cuda = state;
  void* buffer = NULL;
  if (enter(cuda)) return NULL;
  const int error = cuda->api.cuMemAlloc_v2(&buffer, bytes > kVectorBytes ? bytes : kVectorBytes);
  const int result =
      error == kCudaOutOfMemory
          ? baton_gpu_fail(&cuda->gpu, "the GPU has too little memory: %lld more bytes are needed",
                           (long long)bytes)
          : cuda_check(cuda, error, "allocate memory");
  return leave(cuda, result) ? NULL : buffer;
}

static void cuda_release(void* state, void* buffer) {
  Cuda* cuda = state;
  if (cuda->api.cuCtxPushCurrent_v2(cuda->context) != 0) return;
  cuda->api.cuStreamSynchronize(cuda->stream);
  cuda->api.cuMemFree_v2(buffer);
  leave(cuda, kBatonDeviceFailed);
}

static void* pointer_to(BatonAddress address) { return (void*)((uintptr_t)address.buffer + address.offset); }

static int wait_for_stream(Cuda* cuda) {
  return cuda_check(cuda, cuda->api.cuStreamSynchronize(cuda->stream), "finish its work");
}

static int cuda_upload(void* state, BatonAddress to, const void* from, int64_t bytes) {
  Cuda* cuda = state;
  if (bytes == 0) return 0;
  if (enter(cuda)) return kBatonDeviceFailed;
  const int error = cuda->api.cuMemcpyHtoDAsync_v2(pointer_to(to), from, bytes, cuda->stream);
  return leave(cuda, error ? cuda_check(cuda, error, "copy to the device") : wait_for_stream(cuda));
}

static int cuda_download(void* state, void* to, BatonAddress from, int64_t bytes) {
  Cuda* cuda = state;
  if (bytes == 0) return 0;
  if (enter(cuda)) return kBatonDeviceFailed;
  const int error = cuda->api.cuMemcpyDtoHAsync_v2(to, pointer_to(from), bytes, cuda->stream);
  return leave(cuda, error ? cuda_check(cuda, error, "copy from the device") : wait_for_stream(cuda));
}

static int cuda_copy(void* state, BatonAddress to, BatonAddress from, int64_t bytes) {
  Cuda* cuda = state;
  if (bytes == 0) return 0;
  if (enter(cuda)) return kBatonDeviceFailed;
  const int error = cuda->api.cuMemcpyDtoDAsync_v2(pointer_to(to), pointer_to(from), bytes, cuda->stream);
  return leave(cuda, cuda_check(cuda, error, "copy within the device"));
}

static int launch_step(Cuda* cuda, BatonWorkStep work, const BatonAddress* arguments, void* stream) {
  const BatonImageStep* step = &cuda->gpu.steps[work.step];
  void* values[kBatonMostArguments];
  void* places[kBatonMostArguments];
  for (int64_t i = 0; i < step->argument_count; ++i) {
    values[i] = pointer_to(arguments[i]);
    places[i] = &values[i];
    const bool is_tensor = cuda->gpu.arguments[step->first_argument + i].kind == kBatonAddressArgument;
    if (is_tensor && (uintptr_t)values[i] % kVectorBytes != 0)
      return baton_gpu_fail(&cuda->gpu, "a tensor on the device must be aligned to %d bytes", kVectorBytes);
  }
  CudaLaunchAttribute attributes[2];
  CudaLaunchConfig config = {
      {work.blocks, step->splits, 1}, {step->threads, 1, 1}, step->shared_bytes, stream, attributes, 0};
  if (step->clustered)
    attributes[config.attribute_count++] = (CudaLaunchAttribute){kCudaClusterDimension, {1, step->splits, 1}};
  if (step->overlaps)
    attributes[config.attribute_count++] = (CudaLaunchAttribute){kCudaProgrammaticSerialization, {1}};
  return cuda_check(cuda, cuda->api.cuLaunchKernelEx(&config, cuda->functions[work.step], places, NULL),
                    "launch a kernel");
}

static int launch_work(Cuda* cuda, void* stream) {
  const BatonWork* work = &cuda->gpu.work;
  const BatonAddress* arguments = work->arguments;
  for (int64_t i = 0; i < work->step_count; ++i) {
    if (launch_step(cuda, work->steps[i], arguments, stream)) return kBatonDeviceFailed;
    arguments += cuda->gpu.steps[work->steps[i].step].argument_count;
  }
  return 0;
}

static int capture(Cuda* cuda, Replay* replay) {
  const CudaApi* api = &cuda->api;
  if (cuda_check(cuda, api->cuStreamBeginCapture_v2(cuda->capture_stream, kCudaCaptureThreadLocal),
                 "record a graph"))
    return kBatonDeviceFailed;
  int result = launch_work(cuda, cuda->capture_stream);
  void* graph = NULL;
  const int error = api->cuStreamEndCapture(cuda->capture_stream, &graph);
  if (!result) result = cuda_check(cuda, error, "record a graph");
  if (!result)
    result = cuda_check(cuda, api->cuGraphInstantiateWithFlags(&replay->graph, graph, 0), "build a graph");
  if (graph) api->cuGraphDestroy(graph);
  if (result) replay->graph = NULL;
  return result;
}

/// Null if memory is short, in which case the work is merely not replayed.
static Plan* plan_numbered(Cuda* cuda, int32_t number) {
  if (number >= cuda->plan_count) {
    const int32_t count = 2 * number + 1;
    Plan* plans = realloc(cuda->plans, count * sizeof *plans);
    if (!plans) return NULL;
    memset(plans + cuda->plan_count, 0, (count - cuda->plan_count) * sizeof *plans);
    cuda->plans = plans;
    cuda->plan_count = count;
  }
  return &cuda->plans[number];
}

static bool is_same_work(const BatonWork* a, const BatonWork* b) {
  // The same steps have the same number of arguments.
  return a->step_count == b->step_count &&
         memcmp(a->steps, b->steps, a->step_count * sizeof *a->steps) == 0 &&
         memcmp(a->arguments, b->arguments, a->argument_count * sizeof *a->arguments) == 0;
}

static void* copy_of(const void* memory, size_t bytes) {
  void* copy = malloc(bytes);
  return copy ? memcpy(copy, memory, bytes) : NULL;
}

/// The plan's earlier run with the present work. If there was none, this notes the work and gives null.
static Replay* find_replay(Cuda* cuda, Plan* plan) {
  const BatonWork* work = &cuda->gpu.work;
  for (Replay* replay = plan->replays; replay < plan->replays + kReplaysPerPlan; ++replay) {
    if (is_same_work(&replay->work, work)) return replay;
  }
  Replay* replay = &plan->replays[plan->oldest];
  plan->oldest = (plan->oldest + 1) % kReplaysPerPlan;
  forget(cuda, replay);
  replay->work = *work;
  replay->work.steps = copy_of(work->steps, work->step_count * sizeof *work->steps);
  replay->work.arguments = copy_of(work->arguments, work->argument_count * sizeof *work->arguments);
  if (!replay->work.steps || !replay->work.arguments) forget(cuda, replay);
  return NULL;
}

static int launch_or_replay(Cuda* cuda, int32_t number) {
  Plan* plan = number >= 0 && cuda->gpu.work.step_count > 1 ? plan_numbered(cuda, number) : NULL;
  Replay* replay = plan ? find_replay(cuda, plan) : NULL;
  if (!replay) return launch_work(cuda, cuda->stream);
  if (!replay->graph && capture(cuda, replay)) return kBatonDeviceFailed;
  return cuda_check(cuda, cuda->api.cuGraphLaunch(replay->graph, cuda->stream), "launch a graph");
}

static int cuda_start(BatonGpu* gpu, int32_t plan) {
  Cuda* cuda = (Cuda*)gpu;
  return enter(cuda) ? kBatonDeviceFailed : leave(cuda, launch_or_replay(cuda, plan));
}

static int cuda_run(void* state, int32_t plan, const BatonLaunch* launches, int32_t count,
                    BatonFailedLaunch* failed) {
  return baton_gpu_run(state, plan, launches, count, failed, cuda_start);
}

static int cuda_finish(void* state) {
  return enter(state) ? kBatonDeviceFailed : leave(state, wait_for_stream(state));
}

const BatonDevice baton_cuda_device = {
    .type = 2,  // kDLCUDA
    .open = cuda_open,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .upload = cuda_upload,
    .download = cuda_download,
    .copy = cuda_copy,
    .run = cuda_run,
    .finish = cuda_finish,
};
