// Tensors and records, which are counted by reference.
#include <string.h>

#include "compiler/runtime/context.h"

static size_t value_bytes(BatonValueKind kind, int32_t count) {
  return kind == kBatonTensorValue ? sizeof(BatonTensor) + count * sizeof(int64_t)
                                   : sizeof(BatonRecord) + count * sizeof(BatonValue*);
}

static void* new_value(BatonContext* context, BatonValueKind kind, int32_t count) {
  BatonValue* value = baton_take(&context->heap, value_bytes(kind, count));
  if (!value) return baton_fail_for_memory(context), NULL;
  *value = (BatonValue){.references = 1, .kind = kind, .count = count};
  return value;
}

static void bury_if_last(BatonValue* value, BatonValue** dead) {
  if (!value || --value->references > 0) return;
  value->next_dead = *dead;
  *dead = value;
}

// Lists run to millions of cells, so the values that die with this one are chained, not recursed into.
void baton_destroy(BatonContext* context, BatonValue* value) {
  value->next_dead = NULL;
  while (value) {
    BatonValue* dead = value->next_dead;
    if (value->kind == kBatonRecordValue) {
      for (int32_t i = 0; i < value->count; ++i) bury_if_last(((BatonRecord*)value)->fields[i], &dead);
    } else {
      BatonTensor* tensor = (BatonTensor*)value;
      bury_if_last((BatonValue*)tensor->viewed, &dead);
      if (tensor->owns_host) baton_give(&context->heap, tensor->host, tensor->bytes);
      if (tensor->device_block) baton_free_device_block(context, tensor->device_block);
    }
    baton_give(&context->heap, value, value_bytes(value->kind, value->count));
    value = dead;
  }
}

int64_t baton_byte_count(const int64_t* shape, int32_t rank, int64_t element_bytes) {
  int64_t bytes = element_bytes;
  bool absurd = false, empty = false;
  for (int32_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0) return -1;
    empty |= shape[axis] == 0;
    absurd |= __builtin_mul_overflow(bytes, shape[axis], &bytes) || bytes > kBatonMostBytes;
  }
  return empty ? 0 : absurd ? -1 : bytes;
}

int64_t baton_require_bytes(BatonContext* context, DLDataType dtype, const int64_t* shape, int32_t rank) {
  const int64_t bytes = baton_byte_count(shape, rank, dtype.bits / 8);
  if (bytes < 0) {
    baton_fail(context, kBatonProgramError, "`%s` has a negative extent or too many elements",
               baton_type_text(dtype, shape, rank).text);
  }
  return bytes;
}

bool baton_require_same_size(BatonContext* context, DLDataType dtype, const int64_t* old_shape,
                             int32_t old_rank, const int64_t* shape, int32_t rank) {
  return baton_byte_count(old_shape, old_rank, 1) == baton_byte_count(shape, rank, 1) ||
         baton_fail(context, kBatonProgramError, "a value of type `%s` cannot be reshaped to `%s`",
                    baton_type_text(dtype, old_shape, old_rank).text,
                    baton_type_text(dtype, shape, rank).text);
}

BatonRecord* baton_new_record(BatonContext* context, int64_t tag, int32_t count) {
  BatonRecord* record = new_value(context, kBatonRecordValue, count);
  if (record) record->tag = tag;
  return record;
}

BatonTensor* baton_new_tensor(BatonContext* context, DLDataType dtype, const int64_t* shape, int32_t rank) {
  const int64_t bytes = baton_require_bytes(context, dtype, shape, rank);
  if (bytes < 0) return NULL;
  BatonTensor* tensor = new_value(context, kBatonTensorValue, rank);
  if (!tensor) return NULL;
  *tensor = (BatonTensor){.value = tensor->value, .dtype = dtype, .bytes = bytes};
  for (int32_t axis = 0; axis < rank; ++axis) tensor->shape[axis] = shape[axis];
  if (bytes == 0) tensor->host = &tensor->small;
  return tensor;
}

BatonTensor* baton_new_tensor_of(BatonContext* context, const BatonTensorType* type) {
  return baton_new_tensor(context, type->dtype, BATON_ITEMS(int64_t, context->program, type->dims),
                          (int32_t)type->dims.count);
}

bool baton_allocate_host(BatonContext* context, BatonTensor* tensor) {
  tensor->owns_host = tensor->bytes > (int64_t)sizeof tensor->small;
  tensor->host = tensor->owns_host ? baton_take(&context->heap, tensor->bytes) : &tensor->small;
  tensor->room = tensor->owns_host ? (int64_t)baton_class_bytes(baton_size_class(tensor->bytes)) : 0;
  return tensor->host || baton_fail_for_memory(context);
}

void baton_borrow(BatonTensor* tensor, const DLTensor* memory) {
  if (tensor->bytes == 0) return;
  if (memory->device.device_type == kDLCPU) {
    tensor->host = (char*)memory->data + memory->byte_offset;
  } else {
    tensor->device = (BatonAddress){memory->data, (int64_t)memory->byte_offset};
  }
}

BatonTensor* baton_view(BatonContext* context, BatonTensor* tensor, const int64_t* shape, int32_t rank) {
  BatonTensor* view = baton_new_tensor(context, tensor->dtype, shape, rank);
  if (!view) return NULL;
  if (!baton_require_same_size(context, tensor->dtype, tensor->shape, tensor->value.count, shape, rank))
    return NULL;
  view->viewed = tensor->viewed ? tensor->viewed : tensor;
  baton_retain(&view->viewed->value);
  return view;
}

void* baton_host_data(BatonContext* context, BatonTensor* tensor) {
  if (tensor->viewed) tensor = tensor->viewed;
  if (tensor->host) return tensor->host;
  if (!baton_allocate_host(context, tensor)) return NULL;
  const BatonDeviceState* device = context->device;
  const int status = device->driver->download(device->state, tensor->host, tensor->device, tensor->bytes);
  return baton_device_did(context, status) ? tensor->host : NULL;
}

DLTensor baton_to_dlpack(BatonTensor* tensor, void* data) {
  return (DLTensor){.data = data,
                    .device = {kDLCPU, 0},
                    .ndim = tensor->value.count,
                    .dtype = tensor->dtype,
                    .shape = tensor->shape};
}

bool baton_fits(BatonContext* context, const BatonTensorType* type, const int64_t* shape, int32_t rank,
                int32_t* bound) {
  if ((uint32_t)rank != type->dims.count) return false;
  const int64_t* dims = BATON_ITEMS(int64_t, context->program, type->dims);
  for (int32_t axis = 0; axis < rank; ++axis) {
    const int64_t variable = -1 - dims[axis];
    if (variable == *bound) context->extents[(*bound)++] = shape[axis];
    if (shape[axis] != (variable < 0 ? dims[axis] : context->extents[variable])) return false;
  }
  return true;
}

BatonTypeText baton_wanted_text(const BatonContext* context, const BatonTensorType* type, int32_t bound) {
  enum { kMostShown = 32 };
  const int64_t* dims = BATON_ITEMS(int64_t, context->program, type->dims);
  const int32_t rank = type->dims.count < kMostShown ? (int32_t)type->dims.count : kMostShown;
  int64_t shape[kMostShown];
  for (int32_t axis = 0; axis < rank; ++axis) {
    const int64_t variable = -1 - dims[axis];
    shape[axis] = variable >= 0 && variable < bound ? context->extents[variable] : dims[axis];
  }
  return baton_type_text(type->dtype, shape, rank);
}

bool baton_require_fit(BatonContext* context, const BatonTensorType* type, const int64_t* shape,
                       int32_t* bound) {
  const int32_t bound_before = *bound, rank = (int32_t)type->dims.count;
  return baton_fits(context, type, shape, rank, bound) ||
         baton_fail(context, kBatonProgramError, "a value has type `%s` where `%s` is needed",
                    baton_type_text(type->dtype, shape, rank).text,
                    baton_wanted_text(context, type, bound_before).text);
}
