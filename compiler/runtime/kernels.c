// Running kernels and C functions, and serving kernels while they run.
#include <string.h>

#include "compiler/runtime/context.h"
#include "compiler/runtime/system.h"

/// A temporary's size stands this far before it.
enum { kTemporaryHeaderBytes = 64 };

static int32_t serve_parallel(BatonServices* services, BatonTask task, void* closure, int64_t rounds) {
  BatonContext* context = (BatonContext*)services;
  if (rounds <= 0) return 0;
  if (rounds == 1 || !context->pool) return task(closure, 0, rounds, context->thread_scratch, 0);
  return baton_run_rounds(context->pool, task, closure, rounds);
}

static void* serve_result(BatonServices* services, int32_t position, const int64_t* shape) {
  BatonContext* context = (BatonContext*)services;
  const BatonTensorType* type =
      BATON_ITEMS(BatonTensorType, context->program, context->kernel->results) + position;
  const int32_t rank = (int32_t)type->dims.count;
  BatonTensor* tensor = context->viewed ? baton_view(context, context->viewed, shape, rank)
                                        : baton_new_tensor(context, type->dtype, shape, rank);
  context->kernel_results[position] = (BatonValue*)tensor;
  if (!tensor) return NULL;
  // A prologue never writes its results, so any address will do for it.
  if (context->viewed) return tensor;
  if (context->kernel->device_id >= 0) return baton_allocate_device(context, tensor) ? tensor : NULL;
  return baton_allocate_host(context, tensor) ? tensor->host : NULL;
}

static void* serve_temporary(BatonServices* services, const int64_t* shape, int32_t rank,
                             int32_t element_bytes) {
  BatonContext* context = (BatonContext*)services;
  const int64_t bytes = baton_byte_count(shape, rank, element_bytes);
  if (bytes < 0) return NULL;
  baton_lock(&context->heap_lock);
  char* block = baton_take(&context->heap, bytes + kTemporaryHeaderBytes);
  baton_unlock(&context->heap_lock);
  if (!block) return NULL;
  memcpy(block, &bytes, sizeof bytes);
  return block + kTemporaryHeaderBytes;
}

static void release_temporary(BatonServices* services, void* memory) {
  BatonContext* context = (BatonContext*)services;
  char* block = (char*)memory - kTemporaryHeaderBytes;
  int64_t bytes;
  memcpy(&bytes, block, sizeof bytes);
  baton_lock(&context->heap_lock);
  baton_give(&context->heap, block, bytes + kTemporaryHeaderBytes);
  baton_unlock(&context->heap_lock);
}

static void note_shown(BatonServices* services, int32_t check, const int64_t* values, int32_t count) {
  BatonContext* context = (BatonContext*)services;
  baton_lock(&context->heap_lock);
  if (!context->shown.check) {
    context->shown = (BatonShown){.check = check, .count = count};
    memcpy(context->shown.values, values, count * sizeof *values);
  }
  baton_unlock(&context->heap_lock);
}

void baton_install_services(BatonContext* context) {
  context->services = (BatonServices){serve_parallel,    serve_result, serve_temporary,
                                      release_temporary, note_shown,   context->threads};
}

void baton_record_time(BatonContext* context, const BatonSite* site, int64_t began) {
  BatonSiteTime* spent = &context->profile[site - baton_site(context, 0)];
  spent->nanoseconds += baton_nanoseconds() - began;
  ++spent->runs;
}

bool baton_call_prologue(BatonContext* context, const BatonSite* site) {
  const BatonKernel* kernel = baton_kernel_at(context, site);
  const BatonKernelFunction prologue = (BatonKernelFunction)context->module->functions[kernel->prologue];
  const int32_t failure = prologue(&context->services, context->operands, context->extents);
  return !failure || baton_fail_check(context, site, kernel->prologue_checks, failure);
}

bool baton_call_kernel(BatonContext* context, const BatonSite* site, const int64_t* extents) {
  const BatonKernel* kernel = baton_kernel_at(context, site);
  const BatonKernelFunction function = (BatonKernelFunction)context->module->functions[kernel->function];
  const int64_t began = context->profile ? baton_nanoseconds() : 0;
  const int32_t failure = function(&context->services, context->operands, extents);
  if (context->profile) baton_record_time(context, site, began);
  return !failure || baton_fail_check(context, site, kernel->checks, failure);
}

static bool bind_parameters(BatonContext* context, const BatonKernel* kernel, BatonValue* const* reads) {
  const BatonTensorType* params = BATON_ITEMS(BatonTensorType, context->program, kernel->params);
  int32_t bound = 0;
  for (uint32_t i = 0; i < kernel->params.count; ++i) {
    if (!baton_require_fit(context, &params[i], ((BatonTensor*)reads[i])->shape, &bound)) return false;
    context->operands[i] = NULL;
  }
  const uint32_t* on_host = BATON_ITEMS(uint32_t, context->program, kernel->host_params);
  for (uint32_t i = 0; i < kernel->host_params.count; ++i) {
    if (!(context->operands[on_host[i]] = baton_host_data(context, (BatonTensor*)reads[on_host[i]])))
      return false;
  }
  return true;
}

static bool is_static_type(const BatonProgram* program, const BatonTensorType* type) {
  for (uint32_t axis = 0; axis < type->dims.count; ++axis) {
    if (BATON_ITEMS(int64_t, program, type->dims)[axis] < 0) return false;
  }
  return true;
}

/// Fills the operands up to the scratch memory, and makes the results whose shapes are static.
static bool prepare_call(BatonContext* context, const BatonKernel* kernel, BatonValue* const* reads,
                         BatonValue** writes) {
  if (!bind_parameters(context, kernel, reads)) return false;
  context->kernel = kernel;
  context->kernel_results = writes;
  context->viewed = kernel->viewed >= 0 ? (BatonTensor*)reads[kernel->viewed] : NULL;
  const BatonTensorType* results = BATON_ITEMS(BatonTensorType, context->program, kernel->results);
  void** operands = context->operands + kernel->params.count;
  for (uint32_t i = 0; i < kernel->results.count; ++i) {
    writes[i] = operands[i] = NULL;
    if (!is_static_type(context->program, &results[i])) continue;
    operands[i] =
        serve_result(&context->services, (int32_t)i, BATON_ITEMS(int64_t, context->program, results[i].dims));
    if (!operands[i]) return false;
  }
  operands[kernel->results.count] = context->workspace;
  return true;
}

bool baton_run_kernel(BatonContext* context, const BatonSite* site, BatonValue* const* reads,
                      BatonValue** writes) {
  const BatonKernel* kernel = baton_kernel_at(context, site);
  if (!prepare_call(context, kernel, reads, writes)) return false;
  if (kernel->prologue >= 0 && !baton_call_prologue(context, site)) return false;
  if (kernel->function >= 0 && !baton_call_kernel(context, site, context->extents)) return false;
  if (kernel->device_id >= 0 && !baton_launch_kernel(context, site, reads, writes)) return false;
  for (uint32_t i = kernel->result_count; i < kernel->results.count; ++i) baton_release(context, writes[i]);
  return true;
}

/// Describes an output for a C function. One whose shape is not static gets room for it among the extents.
static DLTensor extern_output(BatonContext* context, const BatonTensorType* type, BatonValue* made,
                              int64_t** shapes) {
  if (made) return baton_to_dlpack((BatonTensor*)made, ((BatonTensor*)made)->host);
  const DLTensor output = {
      .device = {kDLCPU, 0}, .ndim = (int32_t)type->dims.count, .dtype = type->dtype, .shape = *shapes};
  memcpy(*shapes, BATON_ITEMS(int64_t, context->program, type->dims), type->dims.count * sizeof(int64_t));
  *shapes += type->dims.count;
  return output;
}

static bool adopt_extern_output(BatonContext* context, int32_t position, const DLTensor* output) {
  void* data = serve_result(&context->services, position, output->shape);
  if (!data) return false;
  const int64_t bytes = ((BatonTensor*)context->kernel_results[position])->bytes;
  if (bytes == 0) return true;
  if (!output->data) {
    return baton_fail(context, kBatonProgramError, "`@%s` gave no data for its result %d",
                      BATON_TEXT(context->program, context->kernel->name), position);
  }
  memcpy(data, (const char*)output->data + output->byte_offset, bytes);
  return true;
}

bool baton_run_extern(BatonContext* context, const BatonSite* site, BatonValue* const* reads,
                      BatonValue** writes) {
  const BatonKernel* kernel = baton_kernel_at(context, site);
  const int32_t input_count = (int32_t)kernel->params.count, output_count = (int32_t)kernel->results.count;
  if (!prepare_call(context, kernel, reads, writes)) return false;
  const size_t bytes = (input_count + output_count) * sizeof(DLTensor);
  DLTensor* inputs = baton_take(&context->heap, bytes);
  if (!inputs) return baton_fail_for_memory(context);
  DLTensor* outputs = inputs + input_count;
  const BatonTensorType* results = BATON_ITEMS(BatonTensorType, context->program, kernel->results);
  int64_t* shapes = context->extents;
  for (int32_t i = 0; i < input_count; ++i)
    inputs[i] = baton_to_dlpack((BatonTensor*)reads[i], context->operands[i]);
  for (int32_t i = 0; i < output_count; ++i)
    outputs[i] = extern_output(context, &results[i], writes[i], &shapes);

  const BatonExternFunction function = (BatonExternFunction)context->module->functions[kernel->function];
  const int64_t began = context->profile ? baton_nanoseconds() : 0;
  const char* message = function(inputs, input_count, outputs, output_count);
  if (context->profile) baton_record_time(context, site, began);
  if (message) {
    return baton_fail(context, kBatonProgramError, "`@%s` failed: %s",
                      BATON_TEXT(context->program, kernel->name), message);
  }
  for (int32_t i = 0; i < output_count; ++i) {
    if (!writes[i] && !adopt_extern_output(context, i, &outputs[i])) return false;
  }
  baton_give(&context->heap, inputs, bytes);
  return true;
}
