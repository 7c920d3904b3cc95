#include "compiler/lower/kernel_passes.h"

#include "compiler/lower/constant_pool.h"
#include "compiler/lower/in_place.h"
#include "compiler/lower/inline_stages.h"
#include "compiler/lower/kernel_pass.h"
#include "compiler/lower/placement.h"
#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/long_sums.h"
#include "compiler/schedule/common/tied_weights.h"
#include "compiler/schedule/cpu/schedule.h"
#include "compiler/schedule/gpu/schedule.h"
#include "core/analysis/cost.h"
#include "core/loop/walk.h"

namespace baton {
namespace {

void addRemarks(KernelCall& call, const schedule::Remarks& remarks) {
  if (remarks.notes().empty()) return;
  std::vector<AttrValue> notes;
  if (const AttrValue* earlier = call.callAttrs.find("remarks"))
    notes.assign(earlier->items().begin(), earlier->items().end());
  notes.insert(notes.end(), remarks.notes().begin(), remarks.notes().end());
  call.callAttrs = call.callAttrs.with("remarks", AttrValue::list(std::move(notes)));
}

using Schedule = void (*)(LoweredGraph&, const schedule::ScheduleContext&);

Pass schedulePass(PassInfo info, Placement placement, Schedule schedule, const CompileOptions& options,
                  schedule::Techniques techniques) {
  const auto scheduleAll = [=](const Module& module, PassContext& /*context*/) {
    // The steps of an unrolled loop pack the same weights alike. Sharing them at once keeps one copy alive.
    ConstantPool packed;
    schedule::TiedWeights tied;
    const auto scheduleOne = [&](KernelCall& call) {
      schedule::Remarks remarks;
      schedule(call, {options, techniques, remarks, tied});
      addRemarks(call, remarks);
      forgetContents(call.kernel);
      for (Expr& arg : call.args) arg = packed.share(arg);
    };
    bool hasLookups = false;
    for (const Apply* call : findKernelCalls(module)) {
      const auto& function = module.find(kernelNameOf(*call))->as<PrimFunc>();
      if (placementOf(function) == placement) hasLookups |= tied.noteLookups(*function.kernel);
    }
    // Lookups wait until the products have packed the tables that they share. A kernel that is scheduled has
    // forgotten its constants, so it does not come up again.
    const auto waits = [&](const KernelCall& call) {
      return hasLookups && schedule::TiedWeights::onlyLooksUp(call.kernel);
    };
    const Module scheduled = changeKernels(module, [&](KernelCall& call) {
      if (call.placement == placement && !waits(call)) scheduleOne(call);
    });
    return !hasLookups ? scheduled : changeKernels(scheduled, [&](KernelCall& call) {
      if (call.placement != placement || !waits(call)) return;
      tied.readCopies(call.kernel);
      scheduleOne(call);
    });
  };
  return {PassKind::PrimFunc, std::move(info), scheduleAll};
}

}  // namespace

Pass inlineStagesPass() {
  return kernelPass({"InlineStages", 0, {}, "Fuses the loop nests within each kernel."},
                    [](KernelCall& call) {
                      schedule::foldConstantStages(call.kernel);
                      inlineStages(call.kernel);
                      refreshParams(call);
                    });
}

Pass placeKernels() {
  return kernelPass({"PlaceKernels", 0, {}, "Decides where each kernel runs."}, [](KernelCall& call) {
    call.kernelAttrs =
        call.kernelAttrs.with("operations", static_cast<int64_t>(costOf(call.kernel).operations));
    if (call.placement == Placement::Host || suitsGpu(call.kernel)) return;
    call.placement = Placement::Host;
    schedule::Remarks remarks;
    remarks.declined("the GPU", "the kernel is serial, too small, or has too many arguments");
    addRemarks(call, remarks);
  });
}

Pass inlineRowReductionsPass() {
  return kernelPass({"InlineRowReductions", 0, {}, "Joins a row's reductions with the work that uses them."},
                    [](KernelCall& call) {
                      // A GPU would rather compute a value again than write it to memory between launches.
                      inlineRowReductions(call.kernel, call.placement == Placement::Device
                                                           ? SharedStages::Recompute
                                                           : SharedStages::Store);
                    });
}

Pass updateInPlace() {
  return kernelPass(
      {"UpdateInPlace", 0, {}, "Lets a result take the place of the argument that it starts as."},
      [](KernelCall& call) {
        if (call.placement != Placement::Host || !skipCopyInPlace(call.kernel)) return;
        schedule::Remarks remarks;
        remarks.chose("to update its argument in place, if nothing else needs that");
        addRemarks(call, remarks);
      });
}

Pass scheduleDeviceKernels(const CompileOptions& options, schedule::Techniques techniques) {
  return schedulePass({"ScheduleForGpu", 0, {}, "Spreads loops over a GPU's grid."}, Placement::Device,
                      gpu::scheduleForGpu, options, techniques);
}

Pass scheduleHostKernels(const CompileOptions& options, schedule::Techniques techniques) {
  return schedulePass({"ScheduleForCpu", 0, {}, "Turns loops into tiles, vectors and threads."},
                      Placement::Host, schedule::scheduleForCpu, options, techniques);
}

Pass blockLongSums() {
  return kernelPass({"BlockLongSums", 0, {}, "Takes long sums in blocks."}, [](KernelCall& call) {
    if (call.placement == Placement::Host) schedule::sumInBlocks(call.kernel);
  });
}

Pass blockWrittenSums() {
  return primFuncPass(
      {"BlockWrittenSums", 0, {}, "Takes the long sums of a program's own PrimFuncs in blocks."},
      [](const PrimFunc& function, const Module&, PassContext&) -> Expr {
        if (placementOf(function)) return &function;
        loop::Kernel kernel = *function.kernel;
        schedule::sumWrittenKernelInBlocks(kernel);
        return makePrimFunc(std::move(kernel), function.attrs, function.range());
      });
}

Pass expandHostMath(const CpuTarget& cpu) {
  return kernelPass({"ExpandMath", 0, {}, "Writes the functions of libm as vector arithmetic."},
                    [cpu](KernelCall& call) {
                      if (call.placement == Placement::Host) schedule::finishForCpu(call.kernel, cpu);
                    });
}

}  // namespace baton
