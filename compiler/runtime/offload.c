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
  device->workspace_bytes = program->device_workspace_bytes;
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
  return baton_fail_check(context, site, baton_kernel_at(context, site)->checks, status);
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

static bool launch_steps(BatonContext* context, int32_t plan, const BatonSite* const* sites,
                         const BatonLaunch* launches, int32_t count) {
  if (context->profile) {
    for (int32_t i = 0; i < count; ++i) {
      if (!launch_alone(context, sites[i], &launches[i])) return false;
    }
    return true;
  }
  BatonFailedLaunch failed = {0};
  const int status = context->device->driver->run(context->device->state, plan, launches, count, &failed);
  return report_launch(context, sites[failed.position], status, &failed);
}

static bool grow_device_workspace(BatonContext* context, int64_t bytes) {
  BatonDeviceState* device = context->device;
  // Earlier launches may still be using the old one.
  if (!baton_device_did(context, device->driver->finish(device->state))) return false;
  const int64_t roomy = (int64_t)baton_class_bytes(baton_size_class(bytes));
  void* grown = allocate_buffer(context, roomy);
  if (!grown) return false;
  device->driver->release(device->state, device->workspace);
  device->workspace = grown;
  device->workspace_bytes = roomy;
  return true;
}

static bool locate_bases(BatonContext* context, const BatonPlanRun* run, BatonAddress* bases) {
  const BatonDeviceState* device = context->device;
  if (run->workspace_bytes > device->workspace_bytes && !grow_device_workspace(context, run->workspace_bytes))
    return false;
  bases[kBatonWorkspaceBase] = bases[kBatonNoBase] = (BatonAddress){device->workspace, 0};
  bases[kBatonWeightsBase] = (BatonAddress){device->weights, 0};
  for (uint32_t i = 0; i < run->plan->inputs.count + run->plan->outputs.count; ++i) {
    if (!baton_plan_uses(context->program, run->plan, i)) continue;
    if (!locate_on_device(context, &baton_plan_tensor(run, i)->value, &bases[kBatonFirstTensorBase + i]))
      return false;
  }
  return true;
}

bool baton_launch_plan(BatonContext* context, int32_t number, const BatonPlanRun* run) {
  const BatonPlan* plan = run->plan;
  const size_t base_count = kBatonFirstTensorBase + plan->inputs.count + plan->outputs.count;
  const size_t bytes = plan->steps.count * (sizeof(BatonLaunch) + sizeof(BatonSite*)) +
                       (base_count + plan->operands.count) * sizeof(BatonAddress);
  BatonLaunch* launches = baton_take(&context->heap, bytes);
  if (!launches) return baton_fail_for_memory(context);
  const BatonSite** sites = (const BatonSite**)(launches + plan->steps.count);
  BatonAddress* bases = (BatonAddress*)(sites + plan->steps.count);
  if (!locate_bases(context, run, bases)) return false;

  BatonAddress* addresses = bases + base_count;
  const BatonOperand* operands = run->operands;
  int32_t count = 0;
  const BatonStep* step = BATON_ITEMS(BatonStep, context->program, plan->steps);
  for (const BatonStep* end = step + plan->steps.count; step != end; operands += step++->operand_count) {
    if (step->is_view) continue;
    sites[count] = baton_site(context, step->site);
    const int32_t kernel = baton_kernel_at(context, sites[count])->device_id;
    launches[count++] = (BatonLaunch){kernel, addresses, run->extents + step->extents_at};
    for (uint32_t i = 0; i < step->operand_count; ++i) {
      const BatonAddress base = bases[operands[i].base];
      *addresses++ = (BatonAddress){base.buffer, base.offset + operands[i].offset};
    }
  }
  const bool launched = launch_steps(context, number, sites, launches, count);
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
  const BatonLaunch launch = {kernel->device_id, addresses, context->extents};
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
