// Laying out a plan whose shapes are open. The prologues of its kernels check the sizes and declare the
// results, and these are then placed just as the compiler places static ones. A context has room for the
// last few layouts of each plan, so none of this allocates.
#include <string.h>

#include "compiler/runtime/context.h"

static BatonLayout* layout_in_slot(const BatonContext* context, const BatonPlan* plan, int32_t slot) {
  return (BatonLayout*)(context->layouts + slot * context->program->layout_bytes + plan->layout_offset);
}

void baton_forget_layouts(BatonContext* context) {
  const BatonPlan* plans = BATON_ITEMS(BatonPlan, context->program, context->program->plans);
  for (uint32_t i = 0; i < context->program->plans.count; ++i) {
    for (int32_t slot = 0; plans[i].is_open && slot < context->layout_slots; ++slot)
      layout_in_slot(context, &plans[i], slot)->used_at = 0;
  }
}

static bool is_layout_for(const BatonContext* context, const BatonPlan* plan, BatonLayout* layout,
                          BatonValue* const* reads) {
  if (!layout->used_at) return false;
  const BatonPlanTensor* inputs = BATON_ITEMS(BatonPlanTensor, context->program, plan->inputs);
  for (uint32_t i = 0; i < plan->inputs.count; ++i) {
    const int64_t* shape = baton_layout_extents(layout, plan) + inputs[i].shape_at;
    for (int32_t axis = 0; axis < reads[i]->count; ++axis) {
      if (shape[axis] != ((const BatonTensor*)reads[i])->shape[axis]) return false;
    }
  }
  return true;
}

/// Stands in for `allocate_result` while a prologue runs. Any address will do, since it writes nothing.
static void* note_result_shape(BatonServices* services, int32_t position, const int64_t* shape) {
  BatonContext* context = (BatonContext*)services;
  const BatonKernel* kernel = context->kernel;
  const uint32_t rank = BATON_ITEMS(BatonTensorType, context->program, kernel->results)[position].dims.count;
  const BatonOperand* result = &context->measured_results[position];
  memcpy(context->measured_extents + result->shape_at, shape, rank * sizeof *shape);
  return context;
}

static bool bind_variables(BatonContext* context, const BatonKernel* kernel, const BatonOperand* operands,
                           const int64_t* extents) {
  const BatonTensorType* params = BATON_ITEMS(BatonTensorType, context->program, kernel->params);
  int32_t bound = 0;
  for (uint32_t i = 0; i < kernel->params.count; ++i) {
    if (!baton_require_fit(context, &params[i], extents + operands[i].shape_at, &bound)) return false;
  }
  return true;
}

static bool run_prologue(BatonContext* context, const BatonSite* site, const BatonOperand* results,
                         int64_t* extents) {
  context->kernel = baton_kernel_at(context, site);
  context->measured_results = results;
  context->measured_extents = extents;
  const BatonServices usual = context->services;
  context->services.allocate_result = note_result_shape;
  const bool passed = baton_call_prologue(context, site);
  context->services = usual;
  return passed;
}

/// Each thread's part starts on a cache line of its own.
static int64_t bytes_for_all_threads(const BatonContext* context, int64_t bytes) {
  return ((bytes + kBatonThreadAlignment - 1) & -kBatonThreadAlignment) * context->threads;
}

static bool size_blocks(BatonContext* context, const BatonKernel* kernel, const BatonOperand* operands,
                        const int64_t* extents) {
  const BatonTensorType* params = BATON_ITEMS(BatonTensorType, context->program, kernel->params);
  const BatonTensorType* types = BATON_ITEMS(BatonTensorType, context->program, kernel->results);
  const BatonOperand* results = operands + kernel->params.count;
  for (uint32_t i = 0; i < kernel->results.count; ++i) {
    const int64_t* shape = extents + results[i].shape_at;
    const int32_t rank = (int32_t)types[i].dims.count;
    const int64_t bytes = baton_require_bytes(context, types[i].dtype, shape, rank);
    if (bytes < 0) return false;
    if (kernel->viewed >= 0) {
      return baton_require_same_size(context, types[i].dtype, extents + operands[kernel->viewed].shape_at,
                                     (int32_t)params[kernel->viewed].dims.count, shape, rank);
    }
    if (results[i].base != kBatonWorkspaceBase) continue;
    const bool is_for_threads = i >= kernel->results.count - kernel->thread_temporary_count;
    context->blocks[results[i].offset].bytes = is_for_threads ? bytes_for_all_threads(context, bytes) : bytes;
  }
  const BatonOperand* scratch = &results[kernel->results.count];
  if (scratch->base == kBatonWorkspaceBase) context->blocks[scratch->offset].bytes = kernel->scratch_bytes;
  return true;
}

/// Works out the step's extents, and the sizes of the blocks that it writes.
static bool measure_step(BatonContext* context, const BatonStep* step, const BatonOperand* operands,
                         int64_t* extents) {
  const BatonSite* site = baton_site(context, step->site);
  const BatonKernel* kernel = baton_kernel_at(context, site);
  baton_enter_site(context, site);
  if (!bind_variables(context, kernel, operands, extents)) return false;
  memcpy(extents + step->extents_at, context->extents, kernel->variable_count * sizeof *extents);
  if (kernel->prologue >= 0 && !run_prologue(context, site, operands + kernel->params.count, extents))
    return false;
  return size_blocks(context, kernel, operands, extents);
}

static bool place_by_fit(BatonContext* context, const BatonPlan* plan, BatonFit fit, BatonArena* arena) {
  const BatonStep* steps = BATON_ITEMS(BatonStep, context->program, plan->steps);
  const BatonOperand* operands = BATON_ITEMS(BatonOperand, context->program, plan->operands);
  *arena = (BatonArena){.alignment = plan->on_device ? kBatonDeviceAlignment : kBatonHostAlignment,
                        .fit = fit,
                        .gaps = context->gaps};
  const uint32_t placed = baton_place_blocks(arena, context->blocks, steps, plan->steps.count, operands);
  if (placed == plan->steps.count) return true;
  baton_enter_site(context, baton_site(context, steps[placed].site));
  return baton_fail_for_memory(context);
}

/// An open plan has many small temporaries, whose warm gaps can scatter its values over the workspace.
static bool place_in_workspace(BatonContext* context, const BatonPlan* plan, BatonLayout* layout) {
  enum { kPartThatMayBeUnused = 8 };
  BatonArena arena;
  if (!place_by_fit(context, plan, kBatonWarmestFit, &arena)) return false;
  const int64_t warm_size = arena.size;
  if (warm_size - arena.peak_bytes > arena.peak_bytes / kPartThatMayBeUnused) {
    if (!place_by_fit(context, plan, kBatonLowestFit, &arena)) return false;
    if (arena.size >= warm_size && !place_by_fit(context, plan, kBatonWarmestFit, &arena)) return false;
  }
  baton_resolve_operands(context->blocks, baton_layout_operands(layout), plan->operands.count);
  layout->workspace_bytes = arena.size;
  return true;
}

static bool fill_layout(BatonContext* context, const BatonPlan* plan, BatonLayout* layout,
                        BatonValue* const* reads) {
  const BatonProgram* program = context->program;
  int64_t* extents = baton_layout_extents(layout, plan);
  memcpy(extents, BATON_ITEMS(int64_t, program, plan->extents), plan->extents.count * sizeof *extents);
  memcpy(baton_layout_operands(layout), BATON_ITEMS(BatonOperand, program, plan->operands),
         plan->operands.count * sizeof(BatonOperand));
  const BatonPlanTensor* inputs = BATON_ITEMS(BatonPlanTensor, program, plan->inputs);
  for (uint32_t i = 0; i < plan->inputs.count; ++i)
    memcpy(extents + inputs[i].shape_at, ((BatonTensor*)reads[i])->shape, reads[i]->count * sizeof *extents);

  const BatonStep* steps = BATON_ITEMS(BatonStep, program, plan->steps);
  const BatonOperand* operands = baton_layout_operands(layout);
  for (uint32_t i = 0; i < plan->steps.count; ++i) {
    if (!measure_step(context, &steps[i], operands, extents)) return false;
    operands += steps[i].operand_count;
  }
  return place_in_workspace(context, plan, layout);
}

BatonLayout* baton_lay_out_plan(BatonContext* context, const BatonPlan* plan, BatonValue* const* reads) {
  BatonLayout* oldest = layout_in_slot(context, plan, 0);
  for (int32_t slot = 0; slot < context->layout_slots; ++slot) {
    BatonLayout* layout = layout_in_slot(context, plan, slot);
    if (is_layout_for(context, plan, layout, reads)) {
      layout->used_at = ++context->layout_clock;
      return layout;
    }
    if (layout->used_at < oldest->used_at) oldest = layout;
  }
  const BatonSite* entered = context->site;
  oldest->used_at = 0;
  if (!fill_layout(context, plan, oldest, reads)) return NULL;
  context->site = entered;
  oldest->used_at = ++context->layout_clock;
  return oldest;
}
