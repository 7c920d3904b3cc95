// The tensors that a context keeps between calls. Each lies row-major with its growing axis first, and has
// room after it. A result that appends to one thus takes its place, and keeping that result costs nothing.
#include <string.h>

#include "compiler/runtime/context.h"
#include "compiler/runtime/system.h"

static uint32_t state_count(const BatonContext* context) { return context->program->states.count; }

static const BatonTensorType* state_type(const BatonContext* context, uint32_t position) {
  return BATON_ITEMS(BatonTensorType, context->program, context->program->states) + position;
}

/// The program's axis that is the `stored`th in memory.
static int32_t declared_axis(const BatonContext* context, uint32_t position, int32_t stored) {
  const int32_t growing =
      (int32_t)BATON_ITEMS(int64_t, context->program, context->program->state_axes)[position];
  return stored == 0 ? growing : stored - (stored <= growing);
}

/// Asks for twice the bytes if another step of the same size would not fit. A cache then moves ever more
/// rarely, and between calls, where that takes one copy and not two.
static void ask_for_room(BatonState* state, int64_t bytes) {
  const int64_t step = bytes > state->bytes ? bytes - state->bytes : 0;
  const int64_t wanted = bytes + step <= state->room ? state->room : step > 0 ? 2 * bytes : bytes;
  // No two states have the same address.
  state->wanted_room =
      wanted == 0 ? kBatonHostAlignment : (wanted + kBatonHostAlignment - 1) & -kBatonHostAlignment;
}

/// Within the caller's memory, the block lies at the end of the heap and grows downward.
static char* larger_state_block(BatonContext* context, int64_t bytes) {
  BatonHeap* heap = &context->heap;
  if (!heap->fixed_start) return baton_reserve(bytes);
  char* const start = heap->end - (uintptr_t)heap->end % kBatonHostAlignment;
  if (bytes - context->state_block_bytes > start - heap->next) return NULL;
  return heap->end = start - (bytes - context->state_block_bytes);
}

/// Gives each state the room that it has asked for.
static bool make_room_for_states(BatonContext* context) {
  BatonState *const first = context->states, *const end = first + state_count(context);
  int64_t bytes = 0;
  for (const BatonState* state = first; state != end; ++state) bytes += state->wanted_room;
  if (bytes == context->state_block_bytes) return true;
  char *const block = larger_state_block(context, bytes), *next = block;
  for (BatonState* state = first; state != end; ++state) {
    if (!block) {
      state->wanted_room = state->room;
      continue;
    }
    if (state->room > 0) memmove(next, state->memory, state->room);
    state->memory = state->view.data = next;
    next += state->room = state->wanted_room;
  }
  if (!block) return baton_fail_for_memory(context);
  if (!context->heap.fixed_start) baton_unreserve(context->state_block, context->state_block_bytes);
  context->state_block = block;
  context->state_block_bytes = bytes;
  return true;
}

/// The tensor has the axes in their order in memory, and there is room for it.
static void assign_state(BatonContext* context, uint32_t position, BatonTensor* tensor,
                         const void* elements) {
  BatonState* state = &context->states[position];
  if (elements) memcpy(state->memory, elements, tensor->bytes);
  int64_t stride = 1;
  for (int32_t axis = tensor->value.count; axis-- > 0; stride *= tensor->shape[axis]) {
    state->shape[declared_axis(context, position, axis)] = tensor->shape[axis];
    state->strides[declared_axis(context, position, axis)] = stride;
  }
  state->view = baton_to_dlpack(tensor, state->memory);
  state->view.shape = state->shape;
  state->view.strides = state->strides;
  state->bytes = tensor->bytes;
  state->has_value = true;
}

/// The shape that a state starts with.
static void set_first_shape(const BatonContext* context, uint32_t position, int32_t bound) {
  const BatonList dims = state_type(context, position)->dims;
  for (uint32_t axis = 0; axis < dims.count; ++axis) {
    const int64_t dim = BATON_ITEMS(int64_t, context->program, dims)[axis], variable = -1 - dim;
    context->states[position].shape[axis] = dim >= 0           ? dim
                                            : variable < bound ? context->extents[variable]
                                                               : 0;
  }
}

static BatonTensor* state_argument(BatonContext* context, uint32_t position, int32_t* bound) {
  const BatonTensorType* type = state_type(context, position);
  BatonState* state = &context->states[position];
  const int32_t rank = (int32_t)type->dims.count, bound_before = *bound;
  if (!state->has_value) set_first_shape(context, position, *bound);
  if (!baton_fits(context, type, state->shape, rank, bound)) {
    baton_fail(
        context, kBatonBadArgument, "the state `%s` has type `%s`, but this call needs `%s`: reset it first",
        BATON_TEXT(context->program, type->name), baton_type_text(type->dtype, state->shape, rank).text,
        baton_wanted_text(context, type, bound_before).text);
    return NULL;
  }
  int64_t shape[kBatonMostStateRank];
  for (int32_t axis = 0; axis < rank; ++axis)
    shape[axis] = state->shape[declared_axis(context, position, axis)];
  return baton_new_tensor(context, type->dtype, shape, rank);
}

bool baton_pass_states(BatonContext* context, int32_t bound, BatonValue** arguments) {
  for (uint32_t i = 0; i < state_count(context); ++i) {
    if (!(arguments[i] = (BatonValue*)state_argument(context, i, &bound))) return false;
  }
  for (uint32_t i = 0; i < state_count(context); ++i) {
    BatonState* state = &context->states[i];
    ask_for_room(state, state->bytes = ((BatonTensor*)arguments[i])->bytes);
  }
  if (!make_room_for_states(context)) return false;
  for (uint32_t i = 0; i < state_count(context); ++i) {
    BatonState* state = &context->states[i];
    BatonTensor* tensor = (BatonTensor*)arguments[i];
    if (!state->has_value) memset(state->memory, 0, state->bytes);
    tensor->host = state->memory;
    tensor->room = state->room;
  }
  return true;
}

bool baton_detach_from_states(BatonContext* context, BatonTensor* tensor) {
  if (tensor->viewed) tensor = tensor->viewed;
  const char* elements = tensor->host;
  if ((uintptr_t)elements - (uintptr_t)context->state_block >= (uintptr_t)context->state_block_bytes)
    return true;
  if (!baton_allocate_host(context, tensor)) return false;
  memcpy(tensor->host, elements, tensor->bytes);
  return true;
}

static bool is_in_place(const BatonContext* context, uint32_t position, const BatonTensor* tensor) {
  const BatonState* state = &context->states[position];
  return state->room > 0 && (tensor->viewed ? tensor->viewed : tensor)->host == state->memory;
}

/// Makes the tensors the states from `first` on.
static bool replace_states(BatonContext* context, uint32_t first, BatonTensor* const* tensors,
                           uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    if (!baton_host_data(context, tensors[i])) return false;
    if (!is_in_place(context, first + i, tensors[i]) && !baton_detach_from_states(context, tensors[i]))
      return false;
  }
  // The operands are free between calls. This must be noted now, since making room moves the states.
  void** elements = context->operands;
  for (uint32_t i = 0; i < count; ++i) {
    elements[i] = is_in_place(context, first + i, tensors[i]) ? NULL : baton_host_data(context, tensors[i]);
    ask_for_room(&context->states[first + i], tensors[i]->bytes);
  }
  if (!make_room_for_states(context)) return false;
  for (uint32_t i = 0; i < count; ++i) assign_state(context, first + i, tensors[i], elements[i]);
  return true;
}

bool baton_keep_states(BatonContext* context, BatonValue* const* results) {
  return replace_states(context, 0, (BatonTensor* const*)results, state_count(context));
}

const DLTensor* baton_state(const BatonContext* context, int32_t position) {
  const bool has_value = (uint32_t)position < state_count(context) && context->states[position].has_value;
  return has_value ? &context->states[position].view : NULL;
}

static bool set_state(BatonContext* context, uint32_t position, const DLTensor* given) {
  if (position >= state_count(context))
    return baton_fail(context, kBatonBadArgument, "the module has no state %d", (int)position);
  // The extents that a state shares with others are checked by the next call.
  const BatonTensorType* type = state_type(context, position);
  int32_t bound = 0;
  for (int32_t axis = 0; axis < (int32_t)type->dims.count; ++axis) {
    const int64_t variable = -1 - BATON_ITEMS(int64_t, context->program, type->dims)[axis];
    if (variable < 0) continue;
    if (variable >= bound) bound = (int32_t)variable + 1;
    context->extents[variable] = axis < given->ndim && given->shape ? given->shape[axis] : -1;
  }
  if (!baton_check_argument(context, type, given, "state", &bound)) return false;
  if (given->device.device_type != kDLCPU)
    return baton_fail(context, kBatonBadArgument, "a state must be given on the host");

  int64_t shape[kBatonMostStateRank], strides[kBatonMostStateRank];
  for (int32_t axis = 0; axis < given->ndim; ++axis) {
    const int32_t declared = declared_axis(context, position, axis);
    shape[axis] = given->shape[declared];
    strides[axis] = given->strides
                        ? given->strides[declared]
                        : baton_byte_count(given->shape + declared + 1, given->ndim - declared - 1, 1);
  }
  DLTensor stored = *given;
  stored.shape = shape;
  stored.strides = strides;
  BatonTensor* tensor = baton_import_tensor(context, &stored);
  const bool replaced = tensor && replace_states(context, position, &tensor, 1);
  baton_release(context, (BatonValue*)tensor);
  return replaced;
}

BatonStatus baton_set_state(BatonContext* context, int32_t position, const DLTensor* tensor,
                            BatonError* error) {
  context->site = NULL;
  context->error.status = kBatonOk;
  if (set_state(context, (uint32_t)position, tensor)) return kBatonOk;
  if (error) *error = context->error;
  return context->error.status;
}

void baton_reset_state(BatonContext* context) {
  for (uint32_t i = 0; i < state_count(context); ++i) context->states[i].has_value = false;
}
