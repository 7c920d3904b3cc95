// Running a plan: its outputs, its workspace, and its steps.
#include "compiler/runtime/context.h"
#include "compiler/runtime/system.h"

/// The caller's memory for a plan's output, if it gave any that is on the plan's side and of the right size.
static const DLTensor* destination_of(const BatonContext* context, const BatonPlan* plan, int32_t position,
                                      const BatonTensor* tensor) {
  if (!context->outputs || position < 0 || position >= context->output_count) return NULL;
  const DLTensor* output = &context->outputs[position];
  const bool usable = output->data && (output->device.device_type != kDLCPU) == plan->on_device &&
                      baton_byte_count(output->shape, output->ndim, output->dtype.bits / 8) == tensor->bytes;
  return usable ? output : NULL;
}

/// Gives the tensor the memory of an input that it starts as a copy of, if that is large enough and nothing
/// else refers to it. The kernel then finds the copy made. A block from the heap stays within its size class.
static bool take_place_of(BatonTensor* input, BatonTensor* tensor) {
  if (input->value.references != 1 || input->room == 0 || input->room < tensor->bytes) return false;
  tensor->host = input->host;
  tensor->room = input->room;
  tensor->owns_host = input->owns_host;
  input->room = 0;
  input->owns_host = false;
  return true;
}

static BatonTensor* make_plan_output(BatonContext* context, const BatonPlanRun* run,
                                     const BatonPlanTensor* output, bool outermost) {
  const BatonPlan* plan = run->plan;
  const int64_t* shape = run->extents + output->shape_at;
  const int32_t rank = (int32_t)output->type.dims.count;
  if (output->viewed >= 0)
    return baton_view(context, baton_plan_tensor(run, (uint32_t)output->viewed), shape, rank);
  BatonTensor* tensor = baton_new_tensor(context, output->type.dtype, shape, rank);
  if (!tensor) return NULL;
  const DLTensor* destination = outermost ? destination_of(context, plan, output->returned_as, tensor) : NULL;
  if (destination) return baton_borrow(tensor, destination), tensor;
  if (output->replaced >= 0 && take_place_of(baton_plan_tensor(run, (uint32_t)output->replaced), tensor))
    return tensor;
  return (plan->on_device ? baton_allocate_device : baton_allocate_host)(context, tensor) ? tensor : NULL;
}

static bool run_steps(BatonContext* context, const BatonPlanRun* run, char* workspace) {
  const BatonPlan* plan = run->plan;
  void** bases = context->bases;
  bases[kBatonWorkspaceBase] = bases[kBatonNoBase] = workspace;
  bases[kBatonWeightsBase] = (void*)context->weights;
  for (uint32_t i = 0; i < plan->inputs.count + plan->outputs.count; ++i) {
    if (!baton_plan_uses(context->program, plan, i)) continue;
    if (!(bases[kBatonFirstTensorBase + i] = baton_host_data(context, baton_plan_tensor(run, i))))
      return false;
  }

  const BatonOperand* operands = run->operands;
  const BatonStep* step = BATON_ITEMS(BatonStep, context->program, plan->steps);
  for (const BatonStep* end = step + plan->steps.count; step != end; operands += step++->operand_count) {
    if (step->is_view) continue;
    for (uint32_t i = 0; i < step->operand_count; ++i)
      context->operands[i] = (char*)bases[operands[i].base] + operands[i].offset;
    if (!baton_call_kernel(context, baton_site(context, step->site), run->extents + step->extents_at))
      return false;
  }
  return true;
}

/// Within the caller's memory the workspace cannot grow for good, so the plan borrows the end of the heap.
static bool run_at_end_of_heap(BatonContext* context, const BatonPlanRun* run) {
  BatonHeap* heap = &context->heap;
  char* const end = heap->end;
  if (run->workspace_bytes > end - heap->next) return baton_fail_for_memory(context);
  // Both the heap's next block and the workspace's size are multiples of the alignment.
  heap->end -= (uintptr_t)end % kBatonHostAlignment + run->workspace_bytes;
  const bool ran = run_steps(context, run, heap->end);
  heap->end = end;
  return ran;
}

void baton_drop_grown_workspace(BatonContext* context) {
  baton_unreserve(context->grown_workspace, context->grown_workspace_bytes);
  context->grown_workspace = NULL;
  context->grown_workspace_bytes = 0;
}

static bool grow_workspace(BatonContext* context, int64_t bytes) {
  baton_drop_grown_workspace(context);
  // Sizes often creep up, as a decoder's do. Pages that are never touched cost nothing.
  const size_t roomy = baton_class_bytes(baton_size_class(bytes));
  if (!(context->grown_workspace = baton_reserve(roomy))) return baton_fail_for_memory(context);
  context->grown_workspace_bytes = (int64_t)roomy;
  return true;
}

static bool run_on_host(BatonContext* context, const BatonPlanRun* run) {
  const int64_t bytes = run->workspace_bytes;
  if (bytes > context->program->workspace_bytes && bytes > context->grown_workspace_bytes) {
    if (context->heap.fixed_start) return run_at_end_of_heap(context, run);
    if (!grow_workspace(context, bytes)) return false;
  }
  return run_steps(context, run, context->grown_workspace ? context->grown_workspace : context->workspace);
}

/// `?` unifies with any extent, so even a value whose type is static may have another shape.
static bool check_static_inputs(BatonContext* context, const BatonPlan* plan, BatonValue* const* reads) {
  const BatonPlanTensor* inputs = BATON_ITEMS(BatonPlanTensor, context->program, plan->inputs);
  for (uint32_t i = 0; i < plan->inputs.count; ++i) {
    int32_t bound = 0;
    baton_enter_site(context, baton_site(context, inputs[i].site));
    if (!baton_require_fit(context, &inputs[i].type, ((BatonTensor*)reads[i])->shape, &bound)) return false;
  }
  return true;
}

bool baton_run_plan(BatonContext* context, int32_t number, BatonValue* const* reads, BatonValue** writes,
                    bool outermost) {
  const BatonProgram* program = context->program;
  const BatonPlan* plan = BATON_ITEMS(BatonPlan, program, program->plans) + number;
  BatonPlanRun run = {.plan = plan,
                      .reads = reads,
                      .writes = writes,
                      .operands = BATON_ITEMS(BatonOperand, program, plan->operands),
                      .extents = BATON_ITEMS(int64_t, program, plan->extents)};
  if (plan->is_open) {
    BatonLayout* layout = baton_lay_out_plan(context, plan, reads);
    if (!layout) return false;
    run.operands = baton_layout_operands(layout);
    run.extents = baton_layout_extents(layout, plan);
    run.workspace_bytes = layout->workspace_bytes;
  } else if (!check_static_inputs(context, plan, reads)) {
    return false;
  }
  const BatonPlanTensor* outputs = BATON_ITEMS(BatonPlanTensor, program, plan->outputs);
  for (uint32_t i = 0; i < plan->outputs.count; ++i) {
    if (!(writes[i] = (BatonValue*)make_plan_output(context, &run, &outputs[i], outermost))) return false;
  }
  return plan->on_device ? baton_launch_plan(context, number, &run) : run_on_host(context, &run);
}
