// Keeping tensors on a device, and launching kernels there.
#include <string.h>

#include "compiler/runtime/context.h"
#include "compiler/runtime/system.h"

bool baton_device_did(BatonContext* context, int status) {
  return status == 0 || baton_fail(context, kBatonSystemError, "%s", context->device->message);
}

static void* allocate_buffer(BatonContext* context, int64_t bytes) {
  void* buffer = context->device->driver->allocate(context->device->state, bytes ? bytes : 1);
  baton_device_did(context, buffer ? 0 : kBatonDeviceFailed);
  return buffer;
}

bool baton_open_device(BatonContext* context) {
  const BatonProgram* program = context->program;
  BatonDeviceState* device = context->device = baton_reserve(sizeof *device);
  if (!device) return baton_fail_for_memory(context);
  *device = (BatonDeviceState){.driver = context->module->device,
                               .process = baton_process_id(),
                               .message = "the device is out of memory"};
  device->state = device->driver->open(BATON_ITEMS(char, program, program->device_code),
                                       program->device_code.count, device->message, sizeof device->message);
  if (!device->state) return baton_device_did(context, kBatonDeviceFailed);
  if (!(device->workspace = allocate_buffer(context, program->device_workspace_bytes))) return false;
  if (!(device->weights = allocate_buffer(context, program->weight_bytes))) return false;
  return program->weight_bytes == 0 ||
         baton_device_did(context, device->driver->upload(device->state, (BatonAddress){device->weights, 0},
                                                          context->weights, program->weight_bytes));
}

void baton_close_device(BatonContext* context) {
  BatonDeviceState* device = context->device;
  if (!device || device->process != baton_process_id()) return;
  for (BatonDeviceBlock *block = device->blocks, *next; block; block = next) {
    next = block->next;
    device->driver->release(device->state, block->buffer);
    baton_unreserve(block, sizeof *block);
  }
  if (device->workspace) device->driver->release(device->state, device->workspace);
  if (device->weights) device->driver->release(device->state, device->weights);
  if (device->state) device->driver->close(device->state);
  baton_unreserve(device, sizeof *device);
}

void baton_free_device_block(BatonContext* context, BatonDeviceBlock* block) {
  block->next_free = context->device->free_blocks[block->size_class];
  context->device->free_blocks[block->size_class] = block;
}

void baton_tidy_device(BatonContext* context) {
  BatonDeviceState* device = context->device;
  memset(device->free_blocks, 0, sizeof device->free_blocks);
  for (BatonDeviceBlock* block = device->blocks; block; block = block->next) {
    if (!block->is_lent) baton_free_device_block(context, block);
  }
}

static BatonDeviceBlock* new_device_block(BatonContext* context, int size_class) {
  BatonDeviceBlock* block = baton_reserve(sizeof *block);
  if (!block) return baton_fail_for_memory(context), NULL;
  void* buffer = allocate_buffer(context, (int64_t)baton_class_bytes(size_class));
  if (!buffer) return baton_unreserve(block, sizeof *block), NULL;
  *block = (BatonDeviceBlock){.buffer = buffer, .size_class = size_class, .next = context->device->blocks};
  return context->device->blocks = block;
}

bool baton_allocate_device(BatonContext* context, BatonTensor* tensor) {
  const int size_class = baton_size_class(tensor->bytes);
  BatonDeviceBlock* block = context->device->free_blocks[size_class];
  if (!block && !(block = new_device_block(context, size_class))) return false;
  context->device->free_blocks[size_class] = block->next_free;
  tensor->device_block = block;
  tensor->device = (BatonAddress){block->buffer, 0};
  return true;
}

/// Finds the elements on the device, and copies them there if need be.
static bool locate_on_device(BatonContext* context, BatonValue* value, BatonAddress* address) {
  BatonTensor* tensor = (BatonTensor*)value;
  if (tensor->viewed) tensor = tensor->viewed;
  if (!tensor->device.buffer) {
    const BatonDeviceState* device = context->device;
    if (!baton_allocate_device(context, tensor)) return false;
    if (tensor->bytes && !baton_device_did(context, device->driver->upload(device->state, tensor->device,
                                                                           tensor->host, tensor->bytes)))
      return false;
  }
  *address = tensor->device;
  return true;
}

static bool locate_all(BatonContext* context, BatonValue* const* values, uint32_t count,
                       BatonAddress* addresses) {
  for (uint32_t i = 0; i < count; ++i) {
    if (!locate_on_device(context, values[i], &addresses[i])) return false;
  }
  return true;
}

static bool report_launch(BatonContext* context, const BatonSite* site, int status,
                          const BatonFailedLaunch* failed) {
  if (status <= 0) return baton_device_did(context, status);
  context->services.show(&context->services, status, failed->status.shown, kBatonMostShownOnDevice);
  return baton_fail_check(context, site, baton_kernel_at(context, site)->device_checks, status);
}

static bool launch_alone(BatonContext* context, const BatonSite* site, const BatonLaunch* launch) {
  const BatonDeviceState* device = context->device;
  const int64_t began = context->profile ? baton_nanoseconds() : 0;
  BatonFailedLaunch failed = {0};
  if (!report_launch(context, site, device->driver->run(device->state, -1, launch, 1, &failed), &failed))
    return false;
  if (!context->profile) return true;
  const int status = device->driver->finish(device->state);
  baton_record_time(context, site, began);
  return baton_device_did(context, status);
}

static bool launch_steps(BatonContext* context, int32_t plan, const BatonStep* steps,
                         const BatonLaunch* launches, uint32_t count) {
  if (context->profile) {
    for (uint32_t i = 0; i < count; ++i) {
      if (!launch_alone(context, baton_site(context, steps[i].site), &launches[i])) return false;
    }
    return true;
  }
  BatonFailedLaunch failed = {0};
  const int status =
      context->device->driver->run(context->device->state, plan, launches, (int32_t)count, &failed);
  return report_launch(context, baton_site(context, steps[failed.position].site), status, &failed);
}

bool baton_launch_plan(BatonContext* context, int32_t number, BatonValue* const* reads,
                       BatonValue* const* writes) {
  const BatonPlan* plan = BATON_ITEMS(BatonPlan, context->program, context->program->plans) + number;
  const BatonStep* steps = BATON_ITEMS(BatonStep, context->program, plan->steps);
  const size_t base_count = kBatonFirstTensorBase + plan->inputs.count + plan->outputs.count;
  size_t bytes = plan->steps.count * sizeof(BatonLaunch) + base_count * sizeof(BatonAddress);
  for (uint32_t i = 0; i < plan->steps.count; ++i) bytes += steps[i].operands.count * sizeof(BatonAddress);
  BatonLaunch* launches = baton_take(&context->heap, bytes);
  if (!launches) return baton_fail_for_memory(context);

  BatonAddress* bases = (BatonAddress*)(launches + plan->steps.count);
  bases[kBatonWorkspaceBase] = (BatonAddress){context->device->workspace, 0};
  bases[kBatonWeightsBase] = (BatonAddress){context->device->weights, 0};
  if (!locate_all(context, reads, plan->inputs.count, bases + kBatonFirstTensorBase) ||
      !locate_all(context, writes, plan->outputs.count, bases + kBatonFirstTensorBase + plan->inputs.count))
    return false;
  BatonAddress* next = bases + base_count;
  for (uint32_t i = 0; i < plan->steps.count; ++i) {
    const BatonOperand* operand = BATON_ITEMS(BatonOperand, context->program, steps[i].operands);
    const BatonKernel* kernel = baton_kernel_at(context, baton_site(context, steps[i].site));
    launches[i] = (BatonLaunch){kernel->device_id, (int32_t)steps[i].operands.count, 0, next, NULL};
    for (const BatonOperand* end = operand + steps[i].operands.count; operand != end; ++operand)
      *next++ = (BatonAddress){bases[operand->base].buffer, bases[operand->base].offset + operand->offset};
  }
  const bool launched = launch_steps(context, number, steps, launches, plan->steps.count);
  baton_give(&context->heap, launches, bytes);
  return launched;
}

bool baton_launch_kernel(BatonContext* context, const BatonSite* site, BatonValue* const* reads,
                         BatonValue* const* results) {
  const BatonKernel* kernel = baton_kernel_at(context, site);
  const uint32_t count = kernel->params.count + kernel->results.count + 1;
  BatonAddress* addresses = baton_take(&context->heap, count * sizeof *addresses);
  if (!addresses) return baton_fail_for_memory(context);
  if (!locate_all(context, reads, kernel->params.count, addresses) ||
      !locate_all(context, results, kernel->results.count, addresses + kernel->params.count))
    return false;
  addresses[count - 1] = (BatonAddress){context->device->workspace, 0};
  int32_t extent_count = (int32_t)kernel->variable_count;
  for (uint32_t i = 0; i < kernel->results.count; ++i) {
    const BatonTensor* result = (const BatonTensor*)results[i];
    for (int32_t axis = 0; axis < result->value.count; ++axis)
      context->extents[extent_count++] = result->shape[axis];
  }
  const BatonLaunch launch = {kernel->device_id, (int32_t)count, extent_count, addresses, context->extents};
  const bool launched = launch_alone(context, site, &launch);
  baton_give(&context->heap, addresses, count * sizeof *addresses);
  return launched;
}

bool baton_copy_to_device(BatonContext* context, BatonTensor* tensor, const DLTensor* memory) {
  const BatonAddress to = {memory->data, (int64_t)memory->byte_offset};
  BatonAddress from;
  if (!locate_on_device(context, &tensor->value, &from)) return false;
  return (from.buffer == to.buffer && from.offset == to.offset) ||
         baton_device_did(context,
                          context->device->driver->copy(context->device->state, to, from, tensor->bytes));
}

int baton_move_to_device(BatonContext* context, DLTensor* tensor, BatonError* error) {
  const BatonDeviceState* device = context->device;
  const int64_t bytes = baton_byte_count(tensor->shape, tensor->ndim, tensor->dtype.bits / 8);
  if (!device || !tensor->data || bytes <= 0) return true;
  BatonDeviceBlock* block = new_device_block(context, baton_size_class(bytes));
  const char* elements = (const char*)tensor->data + tensor->byte_offset;
  if (!block ||
      !baton_device_did(context, device->driver->upload(device->state, (BatonAddress){block->buffer, 0},
                                                        elements, bytes))) {
    *error = context->error;
    return false;
  }
  block->is_lent = true;
  tensor->data = block->buffer;
  tensor->byte_offset = 0;
  tensor->device = (DLDevice){(DLDeviceType)device->driver->type, 0};
  return true;
}
