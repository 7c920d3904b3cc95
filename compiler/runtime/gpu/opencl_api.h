// The part of OpenCL 1.2 that Baton uses. Handles are all pointers here.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
  kClAllocationFailure = -4,
  kClOutOfHostMemory = -6,
  kClInvalidBufferSize = -61,
  kClGpuDevices = 1 << 2,
  kClAnyDevices = (1 << 4) - 1,
  kClReadWrite = 1,
  kClSingleFloatConfig = 0x101B,
  kClCorrectlyRoundedDivision = 1 << 7,
  kClBuildLog = 0x1183,
};

/// The last parameters of each function that adds to a queue.
#define BATON_CL_EVENTS uint32_t wait_count, const void *waits, void *event

/// Each gives 0 or the number of an error, or else a handle and that number through `error`.
#define BATON_OPENCL_FUNCTIONS(X)                                                                           \
  X(int, clGetPlatformIDs, (uint32_t room, void** platforms, uint32_t* count))                              \
  X(int, clGetDeviceIDs, (void* platform, uint64_t kinds, uint32_t room, void** devices, uint32_t* count))  \
  X(int, clGetDeviceInfo, (void* device, uint32_t key, size_t room, void* value, size_t* bytes))            \
  X(void*, clCreateContext,                                                                                 \
    (const void* properties, uint32_t count, void** devices, void* notify, void* data, int* error))         \
  X(void*, clCreateCommandQueue, (void* context, void* device, uint64_t properties, int* error))            \
  X(void*, clCreateProgramWithSource,                                                                       \
    (void* context, uint32_t count, const char** texts, const size_t* lengths, int* error))                 \
  X(int, clBuildProgram,                                                                                    \
    (void* program, uint32_t count, void** devices, const char* options, void* notify, void* data))         \
  X(int, clGetProgramBuildInfo,                                                                             \
    (void* program, void* device, uint32_t key, size_t room, void* value, size_t* bytes))                   \
  X(void*, clCreateKernel, (void* program, const char* name, int* error))                                   \
  X(void*, clCreateBuffer, (void* context, uint64_t flags, size_t bytes, void* host, int* error))           \
  X(int, clSetKernelArg, (void* kernel, uint32_t index, size_t bytes, const void* value))                   \
  X(int, clEnqueueNDRangeKernel,                                                                            \
    (void* queue, void* kernel, uint32_t rank, const size_t* first, const size_t* all, const size_t* group, \
     BATON_CL_EVENTS))                                                                                      \
  X(int, clEnqueueWriteBuffer,                                                                              \
    (void* queue, void* to, uint32_t waits_for_it, size_t offset, size_t bytes, const void* from,           \
     BATON_CL_EVENTS))                                                                                      \
  X(int, clEnqueueReadBuffer,                                                                               \
    (void* queue, void* from, uint32_t waits_for_it, size_t offset, size_t bytes, void* to,                 \
     BATON_CL_EVENTS))                                                                                      \
  X(int, clEnqueueCopyBuffer,                                                                               \
    (void* queue, void* from, void* to, size_t from_offset, size_t to_offset, size_t bytes,                 \
     BATON_CL_EVENTS))                                                                                      \
  X(int, clFinish, (void* queue))                                                                           \
  X(int, clReleaseMemObject, (void* buffer))                                                                \
  X(int, clReleaseKernel, (void* kernel))                                                                   \
  X(int, clReleaseProgram, (void* program))                                                                 \
  X(int, clReleaseCommandQueue, (void* queue))                                                              \
  X(int, clReleaseContext, (void* context))

typedef struct OpenClApi {
#define BATON_OPENCL_MEMBER(result, name, parameters) result(*name) parameters;
  BATON_OPENCL_FUNCTIONS(BATON_OPENCL_MEMBER)
#undef BATON_OPENCL_MEMBER
} OpenClApi;
