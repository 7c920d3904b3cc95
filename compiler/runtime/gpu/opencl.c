// Runs OpenCL C on the first GPU of any platform, or else on the first device of any kind.
#include <pthread.h>
#include <stdlib.h>

#include "compiler/runtime/gpu/drivers.h"
#include "compiler/runtime/gpu/gpu.h"
#include "compiler/runtime/gpu/opencl_api.h"

enum { kMostPlatforms = 16 };

typedef struct OpenCl {
  BatonGpu gpu;
  OpenClApi api;
  void* device;
  void* context;
  void* queue;
  void* program;
  void** kernels;
} OpenCl;

/// A buffer belongs to one OpenCL context, so all states share one and can use each other's weights.
static struct {
  pthread_mutex_t lock;
  void* device;
  void* context;
  int users;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int opencl_check(OpenCl* cl, int error, const char* action) {
  if (error == 0) return 0;
  const bool lacks_memory = error <= kClAllocationFailure && error >= kClOutOfHostMemory;
  return baton_gpu_fail(&cl->gpu, "OpenCL could not %s: %serror %d", action,
                        lacks_memory ? "the device has too little memory or other resources, " : "", error);
}

static void* first_device(const OpenClApi* api) {
  void* platforms[kMostPlatforms];
  uint32_t count = 0;
  if (api->clGetPlatformIDs(kMostPlatforms, platforms, &count) != 0) return NULL;
  const uint64_t kinds[] = {kClGpuDevices, kClAnyDevices};
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; ++kind) {
    for (uint32_t i = 0; i < count && i < kMostPlatforms; ++i) {
      void* device = NULL;
      if (api->clGetDeviceIDs(platforms[i], kinds[kind], 1, &device, NULL) == 0) return device;
    }
  }
  return NULL;
}

static int join_shared_context(OpenCl* cl) {
  if (shared.users == 0) {
    int error = 0;
    shared.device = first_device(&cl->api);
    if (!shared.device) return baton_gpu_fail(&cl->gpu, "no OpenCL device was found");
    shared.context = cl->api.clCreateContext(NULL, 1, &shared.device, NULL, NULL, &error);
    if (opencl_check(cl, error, "open the device")) return kBatonDeviceFailed;
  }
  ++shared.users;
  cl->device = shared.device;
  cl->context = shared.context;
  return 0;
}

static int report_build_log(OpenCl* cl) {
  size_t bytes = 0;
  cl->api.clGetProgramBuildInfo(cl->program, cl->device, kClBuildLog, 0, NULL, &bytes);
  char* log = calloc(bytes + 1, 1);
  if (log) cl->api.clGetProgramBuildInfo(cl->program, cl->device, kClBuildLog, bytes, log, NULL);
  baton_gpu_fail(&cl->gpu, "OpenCL could not build the kernels: %s", log ? log : "");
  free(log);
  return kBatonDeviceFailed;
}

static int build_program(OpenCl* cl) {
  const OpenClApi* api = &cl->api;
  const char* text = cl->gpu.text + cl->gpu.modules[0].text;
  int error = 0;
  cl->program = api->clCreateProgramWithSource(cl->context, 1, &text, NULL, &error);
  uint64_t floats = 0;
  if (!error) error = api->clGetDeviceInfo(cl->device, kClSingleFloatConfig, sizeof floats, &floats, NULL);
  if (opencl_check(cl, error, "load the kernels")) return kBatonDeviceFailed;
  const char* options =
      floats & kClCorrectlyRoundedDivision ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
  if (api->clBuildProgram(cl->program, 1, &cl->device, options, NULL, NULL)) return report_build_log(cl);

  cl->kernels = calloc(cl->gpu.header->step_count, sizeof(void*));
  if (!cl->kernels) return baton_gpu_fail(&cl->gpu, "out of memory");
  for (int64_t i = 0; !error && i < cl->gpu.header->step_count; ++i)
    cl->kernels[i] = api->clCreateKernel(cl->program, cl->gpu.text + cl->gpu.steps[i].name, &error);
  return opencl_check(cl, error, "find a kernel");
}

static int opencl_set_up(OpenCl* cl) {
#define BATON_OPENCL_IMPORT(result, name, parameters) {#name, offsetof(OpenClApi, name)},
  static const BatonImport kImports[] = {BATON_OPENCL_FUNCTIONS(BATON_OPENCL_IMPORT)};
#undef BATON_OPENCL_IMPORT
  if (baton_gpu_import(&cl->gpu, "OpenCL", "libOpenCL.so.1", kImports, sizeof kImports / sizeof *kImports,
                       &cl->api))
    return kBatonDeviceFailed;
  pthread_mutex_lock(&shared.lock);
  const int failed = join_shared_context(cl);
  pthread_mutex_unlock(&shared.lock);
  if (failed) return failed;
  int error = 0;
  cl->queue = cl->api.clCreateCommandQueue(cl->context, cl->device, 0, &error);
  if (opencl_check(cl, error, "make a queue")) return kBatonDeviceFailed;
  return cl->gpu.header->step_count > 0 ? build_program(cl) : 0;
}

static void opencl_close(void* state) {
  OpenCl* cl = state;
  const OpenClApi* api = &cl->api;
  if (cl->queue) api->clFinish(cl->queue);
  if (cl->gpu.status) api->clReleaseMemObject(cl->gpu.status);
  for (int64_t i = 0; cl->kernels && i < cl->gpu.header->step_count; ++i) {
    if (cl->kernels[i]) api->clReleaseKernel(cl->kernels[i]);
  }
  if (cl->program) api->clReleaseProgram(cl->program);
  if (cl->queue) api->clReleaseCommandQueue(cl->queue);
  pthread_mutex_lock(&shared.lock);
  if (cl->context && --shared.users == 0) api->clReleaseContext(cl->context);
  pthread_mutex_unlock(&shared.lock);
  free(cl->kernels);
  baton_gpu_close(&cl->gpu);
}

static void* opencl_open(const void* code, int64_t code_bytes, char* message, int32_t message_bytes) {
  OpenCl* cl = baton_gpu_open(&baton_opencl_device, sizeof(OpenCl), code, code_bytes, message, message_bytes);
  if (!cl || opencl_set_up(cl) == 0) return cl;
  opencl_close(cl);
  return NULL;
}

static void* opencl_allocate(void* state, int64_t bytes) {
  OpenCl* cl = state;
  int error = 0;
  void* buffer = cl->api.clCreateBuffer(cl->context, kClReadWrite, bytes > 0 ? bytes : 1, NULL, &error);
  if (error == kClInvalidBufferSize) {
    baton_gpu_fail(&cl->gpu, "the OpenCL device has too little memory for a buffer of %lld bytes",
                   (long long)bytes);
    return NULL;
  }
  return opencl_check(cl, error, "allocate memory") ? NULL : buffer;
}

static void opencl_release(void* state, void* buffer) { ((OpenCl*)state)->api.clReleaseMemObject(buffer); }

static int opencl_upload(void* state, BatonAddress to, const void* from, int64_t bytes) {
  OpenCl* cl = state;
  if (bytes == 0) return 0;
  const int error = cl->api.clEnqueueWriteBuffer(cl->queue, to.buffer, /*blocking=*/true, to.offset, bytes,
                                                 from, 0, NULL, NULL);
  return opencl_check(cl, error, "copy to the device");
}

static int opencl_download(void* state, void* to, BatonAddress from, int64_t bytes) {
  OpenCl* cl = state;
  if (bytes == 0) return 0;
  const int error = cl->api.clEnqueueReadBuffer(cl->queue, from.buffer, /*blocking=*/true, from.offset, bytes,
                                                to, 0, NULL, NULL);
  return opencl_check(cl, error, "copy from the device");
}

static int opencl_copy(void* state, BatonAddress to, BatonAddress from, int64_t bytes) {
  OpenCl* cl = state;
  if (bytes == 0 || (to.buffer == from.buffer && to.offset == from.offset)) return 0;
  const int error = cl->api.clEnqueueCopyBuffer(cl->queue, from.buffer, to.buffer, from.offset, to.offset,
                                                bytes, 0, NULL, NULL);
  return opencl_check(cl, error, "copy within the device");
}

/// An address is two arguments, a buffer and an offset, since sub-buffers must be aligned to whole pages on
/// some devices.
static int enqueue_step(OpenCl* cl, BatonWorkStep work, const BatonAddress* arguments) {
  const BatonImageStep* step = &cl->gpu.steps[work.step];
  void* kernel = cl->kernels[work.step];
  int error = 0;
  uint32_t position = 0;
  for (int64_t i = 0; !error && i < step->argument_count; ++i) {
    if (cl->gpu.arguments[step->first_argument + i].kind != kBatonExtentArgument)
      error = cl->api.clSetKernelArg(kernel, position++, sizeof(void*), &arguments[i].buffer);
    if (!error) error = cl->api.clSetKernelArg(kernel, position++, sizeof(int64_t), &arguments[i].offset);
  }
  const size_t all[] = {work.blocks * step->threads, step->splits}, group[] = {step->threads, 1};
  if (!error) error = cl->api.clEnqueueNDRangeKernel(cl->queue, kernel, 2, NULL, all, group, 0, NULL, NULL);
  return opencl_check(cl, error, "launch a kernel");
}

static int opencl_start(BatonGpu* gpu, int32_t plan) {
  (void)plan;
  const BatonAddress* arguments = gpu->work.arguments;
  for (int64_t i = 0; i < gpu->work.step_count; ++i) {
    if (enqueue_step((OpenCl*)gpu, gpu->work.steps[i], arguments)) return kBatonDeviceFailed;
    arguments += gpu->steps[gpu->work.steps[i].step].argument_count;
  }
  return 0;
}

static int opencl_run(void* state, int32_t plan, const BatonLaunch* launches, int32_t count,
                      BatonFailedLaunch* failed) {
  return baton_gpu_run(state, plan, launches, count, failed, opencl_start);
}

static int opencl_finish(void* state) {
  OpenCl* cl = state;
  return opencl_check(cl, cl->api.clFinish(cl->queue), "finish its work");
}

const BatonDevice baton_opencl_device = {
    .type = 4,  // kDLOpenCL
    .open = opencl_open,
    .close = opencl_close,
    .allocate = opencl_allocate,
    .release = opencl_release,
    .upload = opencl_upload,
    .download = opencl_download,
    .copy = opencl_copy,
    .run = opencl_run,
    .finish = opencl_finish,
};
