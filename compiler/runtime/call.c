// A call from outside: checking its tensors, and handing back the results.
#include <string.h>

#include "compiler/runtime/context.h"
#include "compiler/runtime/system.h"
#include "compiler/runtime/weights.h"

static bool same_dtype(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

static bool is_row_major(const DLTensor* tensor) {
  int64_t expected = 1;
  for (int32_t axis = tensor->ndim; tensor->strides && axis-- > 0; expected *= tensor->shape[axis]) {
    if (tensor->shape[axis] != 1 && tensor->strides[axis] != expected) return false;
  }
  return true;
}

/// Copies the elements that share the axes before `axis`, and gives the end of the copy.
static char* gather_axis(char* to, const char* from, const DLTensor* tensor, int32_t axis) {
  const int64_t element_bytes = tensor->dtype.bits / 8;
  if (axis == tensor->ndim) return (char*)memcpy(to, from, element_bytes) + element_bytes;
  for (int64_t i = 0; i < tensor->shape[axis]; ++i)
    to = gather_axis(to, from + i * tensor->strides[axis] * element_bytes, tensor, axis + 1);
  return to;
}

bool baton_check_argument(BatonContext* context, const BatonTensorType* type, const DLTensor* tensor,
                          const char* role, int32_t* bound) {
  const char* name = BATON_TEXT(context->program, type->name);
  const bool is_input = strcmp(role, "output") != 0;
  const int32_t bound_before = *bound;
  if (tensor->ndim < 0 || (tensor->ndim > 0 && !tensor->shape))
    return baton_fail(context, kBatonBadArgument, "the %s `%s` has no shape", role, name);
  const int64_t bytes = baton_byte_count(tensor->shape, tensor->ndim, type->dtype.bits / 8);
  if (bytes < 0 || !same_dtype(tensor->dtype, type->dtype) ||
      !baton_fits(context, type, tensor->shape, tensor->ndim, bound)) {
    return baton_fail(context, kBatonBadArgument, "the %s `%s` has type `%s`, but `%s` is expected", role,
                      name, baton_type_text(tensor->dtype, tensor->shape, tensor->ndim).text,
                      baton_wanted_text(context, type, bound_before).text);
  }
  if (bytes == 0) return true;
  const bool on_host = tensor->device.device_type == kDLCPU;
  if (!tensor->data) return baton_fail(context, kBatonBadArgument, "the %s `%s` has no data", role, name);
  if (!on_host && (!context->device || (int32_t)tensor->device.device_type != context->device->driver->type))
    return baton_fail(context, kBatonBadArgument, "the %s `%s` is on a device that the code is not for", role,
                      name);
  if (!on_host && tensor->device.device_id != 0)
    return baton_fail(context, kBatonBadArgument, "the %s `%s` is on GPU %d, but the code runs on GPU 0",
                      role, name, (int)tensor->device.device_id);
  return (is_input && on_host) || is_row_major(tensor) ||
         baton_fail(context, kBatonBadArgument, "the %s `%s` must be row-major", role, name);
}

BatonTensor* baton_import_tensor(BatonContext* context, const DLTensor* input) {
  BatonTensor* tensor = baton_new_tensor(context, input->dtype, input->shape, input->ndim);
  if (!tensor) return NULL;
  if (tensor->bytes == 0 || is_row_major(input)) {
    baton_borrow(tensor, input);
  } else {
    if (!baton_allocate_host(context, tensor)) return NULL;
    gather_axis(tensor->host, (const char*)input->data + input->byte_offset, input, 0);
  }
  return tensor;
}

/// Checks the call against the function's signature, and leaves its arguments in the context's `reads`.
static bool accept_arguments(BatonContext* context, const BatonEntry* entry, const DLTensor* inputs,
                             int32_t input_count) {
  const BatonProgram* program = context->program;
  const char* name = BATON_TEXT(program, entry->name);
  if ((uint32_t)input_count != entry->inputs.count) {
    return baton_fail(context, kBatonBadArgument, "`@%s` takes %u input%s, but was given %d", name,
                      entry->inputs.count, entry->inputs.count == 1 ? "" : "s", input_count);
  }
  if (context->outputs && entry->variable_outputs)
    return baton_fail(context, kBatonBadArgument,
                      "`@%s` returns a data type: pass no outputs, and ask baton_results", name);
  if (context->outputs && (uint32_t)context->output_count != entry->outputs.count) {
    return baton_fail(context, kBatonBadArgument, "`@%s` has %u output%s, but was given %d", name,
                      entry->outputs.count, entry->outputs.count == 1 ? "" : "s", context->output_count);
  }
  int32_t bound = 0;
  for (int32_t i = 0; i < input_count; ++i) {
    if (!baton_check_argument(context, BATON_ITEMS(BatonTensorType, program, entry->inputs) + i, &inputs[i],
                              "input", &bound))
      return false;
    if (!(context->reads[i] = (BatonValue*)baton_import_tensor(context, &inputs[i]))) return false;
  }
  if (entry->has_state && !baton_pass_states(context, bound, context->reads + input_count)) return false;
  for (int32_t i = 0; context->outputs && i < context->output_count; ++i) {
    const BatonTensorType* type = BATON_ITEMS(BatonTensorType, program, entry->outputs) + i;
    bound = 0;
    if (context->outputs[i].data &&
        !baton_check_argument(context, type, &context->outputs[i], "output", &bound))
      return false;
  }
  return true;
}

/// Makes room for one more item in an array on the heap.
static bool make_room(BatonContext* context, void** items, int32_t count, int32_t* capacity,
                      size_t item_bytes) {
  if (count < *capacity) return true;
  const int32_t larger = *capacity ? 2 * *capacity : 4;
  void* moved = *capacity < INT32_MAX / 2 ? baton_take(&context->heap, larger * item_bytes) : NULL;
  if (!moved) return baton_fail_for_memory(context);
  if (count) memcpy(moved, *items, count * item_bytes);
  baton_give(&context->heap, *items, *capacity * item_bytes);
  *items = moved;
  *capacity = larger;
  return true;
}

static bool copy_out(BatonContext* context, BatonTensor* tensor, const DLTensor* output) {
  if (memcmp(output->shape ? output->shape : tensor->shape, tensor->shape, output->ndim * sizeof(int64_t)) !=
      0) {
    return baton_fail(context, kBatonProgramError, "a result has type `%s` where `%s` is needed",
                      baton_type_text(tensor->dtype, tensor->shape, tensor->value.count).text,
                      baton_type_text(output->dtype, output->shape, output->ndim).text);
  }
  if (tensor->bytes == 0) return true;
  if (output->device.device_type != kDLCPU) return baton_copy_to_device(context, tensor, output);
  void *to = (char*)output->data + output->byte_offset, *from = baton_host_data(context, tensor);
  if (from && from != to) memcpy(to, from, tensor->bytes);
  return from;
}

static bool deliver_tensor(BatonContext* context, BatonTensor* tensor, DLTensor* outputs) {
  void* results = context->results;
  if (!make_room(context, &results, context->result_count, &context->result_capacity, sizeof(DLTensor)))
    return false;
  context->results = results;
  DLTensor* output = outputs ? &outputs[context->result_count] : NULL;
  DLTensor* result = &context->results[context->result_count++];
  if (output && output->data) return *result = *output, copy_out(context, tensor, output);
  if (!baton_detach_from_states(context, tensor)) return false;
  *result = baton_to_dlpack(tensor, baton_host_data(context, tensor));
  if (output) *output = *result;
  return result->data;
}

/// Walks the result depth first, with a stack of its own since it may be a long list. Its last fields are the
/// new states.
static bool deliver_results(BatonContext* context, DLTensor* outputs, int32_t state_count) {
  void* pending = NULL;
  int32_t count = 0, capacity = 0;
  for (BatonValue* value = context->result; value; value = count ? ((BatonValue**)pending)[--count] : NULL) {
    if (value->kind == kBatonTensorValue) {
      if (!deliver_tensor(context, (BatonTensor*)value, outputs)) return false;
      continue;
    }
    for (int32_t i = value->count - (value == context->result ? state_count : 0); i-- > 0;) {
      if (!make_room(context, &pending, count, &capacity, sizeof value)) return false;
      ((BatonValue**)pending)[count++] = ((BatonRecord*)value)->fields[i];
    }
  }
  baton_give(&context->heap, pending, capacity * sizeof(BatonValue*));
  return state_count == 0 || baton_keep_states(context, ((BatonRecord*)context->result)->fields +
                                                            context->result->count - state_count);
}

static void forget_last_call(BatonContext* context) {
  baton_release(context, context->result);
  baton_give(&context->heap, context->results, context->result_capacity * sizeof(DLTensor));
  context->result = NULL;
  context->results = NULL;
  context->result_count = context->result_capacity = 0;
  context->site = NULL;
  context->error.status = kBatonOk;
  baton_tidy_heap(&context->heap);
  if (context->device) baton_tidy_device(context);
}

static bool run_entry(BatonContext* context, int32_t function, const DLTensor* inputs, int32_t input_count,
                      DLTensor* outputs) {
  const BatonEntry* entry = baton_entry(context->module, function);
  if (!entry) return baton_fail(context, kBatonBadArgument, "the module has no function %d", function);
  if (context->device && context->device->process != baton_process_id())
    return baton_fail(context, kBatonSystemError,
                      "a GPU that was opened before a fork cannot be used after it");
  baton_revive_pool(context->pool);
  if (!accept_arguments(context, entry, inputs, input_count)) return false;
  const int32_t state_count = entry->has_state ? (int32_t)context->program->states.count : 0;
  context->result = baton_execute(context, entry->function, context->reads, input_count + state_count);
  if (!context->result || !deliver_results(context, outputs, state_count)) return false;
  return !context->device ||
         baton_device_did(context, context->device->driver->finish(context->device->state));
}

BatonStatus baton_call(BatonContext* context, int32_t function, const DLTensor* inputs, int32_t input_count,
                       DLTensor* outputs, int32_t output_count, BatonError* error) {
  forget_last_call(context);
  context->outputs = outputs;
  context->output_count = output_count;
  if (run_entry(context, function, inputs, input_count, outputs)) {
    // A context in its caller's memory takes none from the system, and is never closed.
    if (context->reserved_bytes) baton_move_weights(context->module);
    return kBatonOk;
  }
  context->result_count = 0;
  if (error) *error = context->error;
  return context->error.status;
}

const DLTensor* baton_results(const BatonContext* context, int32_t* count) {
  *count = context->result_count;
  return context->results;
}
