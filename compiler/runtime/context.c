// Opening and closing contexts, and describing a module's functions.
#include "compiler/runtime/context.h"

#include <string.h>

#include "compiler/runtime/system.h"
#include "compiler/runtime/weights.h"

enum { kMostThreads = 1024 };
/// How many layouts of each open plan a context remembers. Within the caller's memory, room is dear.
enum { kLayoutSlots = 8, kFixedLayoutSlots = 1 };

/// Hands out consecutive pieces of a context's memory.
static void* carve(uintptr_t* next, size_t bytes) {
  const uintptr_t start = (*next + 63) / 64 * 64;
  *next = start + bytes;
  return (void*)start;
}

/// Places the context's arrays after the context, which is at `start`, and gives where they end.
static uintptr_t carve_arrays(BatonContext* context, uintptr_t start) {
  const BatonProgram* program = context->program;
  uintptr_t next = start + sizeof(BatonContext);
  context->bases = carve(&next, program->most_operands * sizeof(void*));
  context->operands = carve(&next, program->most_operands * sizeof(void*));
  context->reads = carve(&next, program->most_operands * sizeof(void*));
  context->writes = carve(&next, program->most_operands * sizeof(void*));
  context->extents = carve(&next, program->most_extents * sizeof(int64_t));
  context->blocks = carve(&next, program->most_blocks * sizeof(BatonBlock));
  context->gaps = carve(&next, program->most_blocks * sizeof(BatonGap));
  context->states = carve(&next, program->states.count * sizeof(BatonState));
  context->layouts = carve(&next, program->layout_bytes * context->layout_slots);
  context->thread_scratch = carve(&next, program->thread_scratch_bytes * context->threads);
  context->workspace = carve(&next, program->workspace_bytes);
  return (uintptr_t)carve(&next, 0);
}

size_t baton_fixed_context_bytes(const BatonProgram* program) {
  BatonContext context = {.program = program, .threads = 1, .layout_slots = kFixedLayoutSlots};
  return carve_arrays(&context, 0);
}

static void clear_arrays(BatonContext* context) {
  baton_forget_layouts(context);
  memset(context->states, 0, context->program->states.count * sizeof(BatonState));
}

static bool accept_module(BatonContext* context, const BatonModule* module) {
  if (module->version != kBatonFormatVersion)
    return baton_fail(context, kBatonSystemError,
                      "the library is from another version of Baton: compile it again");
  const BatonProgram* program = context->program = module->program;
  context->module = module;
  context->weights = module->weights;
  for (uint32_t i = 0; i < program->cpu_features.count; ++i) {
    const char* feature = BATON_TEXT(program, BATON_ITEMS(BatonText, program, program->cpu_features)[i]);
    if (baton_processor_has(feature)) continue;
    return baton_fail(
        context, kBatonSystemError,
        "the code needs `%s`, which this processor lacks: compile it again with a `--cpu` that fits",
        feature);
  }
  return true;
}

static BatonContext* refuse_to_open(const BatonContext* context, BatonError* error) {
  if (error) *error = context->error;
  return NULL;
}

static bool start_threads(BatonContext* context, int32_t threads) {
  if (threads == 1) return true;
  context->pool = baton_start_pool(threads, context->thread_scratch, context->program->thread_scratch_bytes);
  return context->pool || baton_fail(context, kBatonSystemError, "cannot start %d threads", threads);
}

BatonContext* baton_open(const BatonModule* module, int32_t threads, BatonError* error) {
  BatonContext draft = {.module = NULL};
  if (!accept_module(&draft, module)) return refuse_to_open(&draft, error);
#ifdef BATON_BARE
  baton_fail(&draft, kBatonBadArgument,
             "a static library takes its memory from the caller: use baton_open_in");
  return refuse_to_open(&draft, error);
#endif
  if (threads < 0 || threads > kMostThreads) {
    baton_fail(&draft, kBatonBadArgument, "the number of threads must be from 0 to %d", kMostThreads);
    return refuse_to_open(&draft, error);
  }
  if (threads == 0) threads = baton_processor_count();
  if (!draft.program->has_parallel_loops) threads = 1;
  draft.threads = threads;
  baton_install_services(&draft);
  draft.layout_slots = kLayoutSlots;
  draft.reserved_bytes = carve_arrays(&draft, 0);
  BatonContext* context = baton_reserve(draft.reserved_bytes);
  if (!context) return baton_fail_for_memory(&draft), refuse_to_open(&draft, error);
  *context = draft;
  carve_arrays(context, (uintptr_t)context);
  clear_arrays(context);
  baton_share_weights(module);
  if ((!module->device || baton_open_device(context)) && start_threads(context, threads)) return context;
  refuse_to_open(context, error);
  baton_close(context);
  return NULL;
}

BatonContext* baton_open_in(const BatonModule* module, void* memory, size_t bytes, BatonError* error) {
  BatonContext draft = {.module = NULL};
  if (!accept_module(&draft, module)) return refuse_to_open(&draft, error);
  uintptr_t next = (uintptr_t)memory;
  BatonContext* context = carve(&next, 0);
  draft.threads = 1;
  baton_install_services(&draft);
  draft.layout_slots = kFixedLayoutSlots;
  const uintptr_t heap_start = carve_arrays(&draft, (uintptr_t)context);
  draft.heap.fixed_start = draft.heap.next = (char*)heap_start;
  draft.heap.end = (char*)memory + bytes;
  if (module->device) {
    baton_fail(&draft, kBatonBadArgument, "a program for a GPU needs baton_open");
  } else if (!memory || heap_start > (uintptr_t)draft.heap.end) {
    baton_fail_for_memory(&draft);
  } else {
    *context = draft;
    clear_arrays(context);
    return context;
  }
  return refuse_to_open(&draft, error);
}

void baton_close(BatonContext* context) {
  if (!context || !context->reserved_bytes) return;
  baton_stop_pool(context->pool);
  baton_close_device(context);
  baton_clear_heap(&context->heap);
  baton_drop_grown_workspace(context);
  baton_unreserve(context->state_block, context->state_block_bytes);
  baton_leave_weights(context->module);
  baton_unreserve(context, context->reserved_bytes);
}

void baton_seed(BatonContext* context, uint64_t seed) { context->random_state = seed; }

void baton_set_profile(BatonContext* context, BatonSiteTime* sites) { context->profile = sites; }

const BatonEntry* baton_entry(const BatonModule* module, int32_t function) {
  if (module->version != kBatonFormatVersion || (uint32_t)function >= module->program->entries.count)
    return NULL;
  return BATON_ITEMS(BatonEntry, module->program, module->program->entries) + function;
}

const char* baton_function_name(const BatonModule* module, int32_t function) {
  const BatonEntry* entry = baton_entry(module, function);
  return entry ? BATON_TEXT(module->program, entry->name) : NULL;
}

int32_t baton_find(const BatonModule* module, const char* name) {
  for (int32_t function = 0; baton_entry(module, function); ++function) {
    if (strcmp(baton_function_name(module, function), name) == 0) return function;
  }
  return -1;
}

int32_t baton_input_count(const BatonModule* module, int32_t function) {
  const BatonEntry* entry = baton_entry(module, function);
  return entry ? (int32_t)entry->inputs.count : 0;
}

int32_t baton_output_count(const BatonModule* module, int32_t function) {
  const BatonEntry* entry = baton_entry(module, function);
  return !entry ? 0 : entry->variable_outputs ? -1 : (int32_t)entry->outputs.count;
}

static const char* describe_tensor(const BatonProgram* program, BatonList types, int32_t position,
                                   DLTensor* tensor) {
  if ((uint32_t)position >= types.count) return NULL;
  const BatonTensorType* type = BATON_ITEMS(BatonTensorType, program, types) + position;
  *tensor = (DLTensor){.device = {kDLCPU, 0},
                       .ndim = (int32_t)type->dims.count,
                       .dtype = type->dtype,
                       .shape = (int64_t*)BATON_ITEMS(int64_t, program, type->dims)};
  return BATON_TEXT(program, type->name);
}

static const char* spell_extent(const BatonProgram* program, BatonList types, int32_t position,
                                int32_t axis) {
  if ((uint32_t)position >= types.count) return NULL;
  const BatonList texts = BATON_ITEMS(BatonTensorType, program, types)[position].extent_texts;
  return (uint32_t)axis < texts.count ? BATON_TEXT(program, BATON_ITEMS(BatonText, program, texts)[axis])
                                      : NULL;
}

const char* baton_input_extent(const BatonModule* module, int32_t function, int32_t position, int32_t axis) {
  const BatonEntry* entry = baton_entry(module, function);
  return entry ? spell_extent(module->program, entry->inputs, position, axis) : NULL;
}

const char* baton_output_extent(const BatonModule* module, int32_t function, int32_t position, int32_t axis) {
  const BatonEntry* entry = baton_entry(module, function);
  return entry ? spell_extent(module->program, entry->outputs, position, axis) : NULL;
}

const char* baton_describe_input(const BatonModule* module, int32_t function, int32_t position,
                                 DLTensor* tensor) {
  const BatonEntry* entry = baton_entry(module, function);
  return entry ? describe_tensor(module->program, entry->inputs, position, tensor) : NULL;
}

const char* baton_describe_output(const BatonModule* module, int32_t function, int32_t position,
                                  DLTensor* tensor) {
  const BatonEntry* entry = baton_entry(module, function);
  return entry ? describe_tensor(module->program, entry->outputs, position, tensor) : NULL;
}

int32_t baton_state_count(const BatonModule* module) {
  return module->version == kBatonFormatVersion ? (int32_t)module->program->states.count : 0;
}

const char* baton_describe_state(const BatonModule* module, int32_t position, DLTensor* tensor) {
  if (baton_state_count(module) == 0) return NULL;
  return describe_tensor(module->program, module->program->states, position, tensor);
}
