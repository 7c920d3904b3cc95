// The state of one caller, and what the parts of the runtime offer each other. A function that can fail
// records why in the context, and gives false or null; what it leaks is reclaimed before the next call.
#pragma once

#include <stdbool.h>

#include "compiler/runtime/arena.h"
#include "compiler/runtime/heap.h"
#include "compiler/runtime/inspect.h"
#include "compiler/runtime/kernel_abi.h"
#include "compiler/runtime/pool.h"
#include "compiler/runtime/program.h"

typedef enum BatonValueKind { kBatonTensorValue, kBatonRecordValue } BatonValueKind;

typedef struct BatonValue {
  union {
    int64_t references;
    struct BatonValue* next_dead;
  };
  BatonValueKind kind;
  /// A tensor's rank, or a record's number of fields.
  int32_t count;
} BatonValue;

/// A tuple, a value of a data type, a reference, or a closure, whose tag is its function.
typedef struct BatonRecord {
  BatonValue value;
  int64_t tag;
  BatonValue* fields[];
} BatonRecord;

typedef struct BatonDeviceBlock {
  void* buffer;
  int size_class;
  /// Set for a block that the caller has, which is never reused.
  bool is_lent;
  struct BatonDeviceBlock *next_free, *next;
} BatonDeviceBlock;

/// Row-major elements that never change while the tensor is in use, so a copy on either side stays valid.
typedef struct BatonTensor {
  BatonValue value;
  DLDataType dtype;
  bool owns_host;
  int64_t bytes;
  /// The bytes from `host` on that a result may write if it takes this tensor's place; 0 for a caller's
  /// memory.
  int64_t room;
  /// For a view, the tensor that has the elements; the three members below are then unused.
  struct BatonTensor* viewed;
  void* host;
  BatonAddress device;
  BatonDeviceBlock* device_block;
  /// Holds the element of a scalar.
  int64_t small;
  int64_t shape[];
} BatonTensor;

typedef struct BatonDeviceState {
  const BatonDevice* driver;
  void* state;
  /// The process that opened it. In the child of a fork, a driver can be neither used nor closed.
  int64_t process;
  void *workspace, *weights;
  int64_t workspace_bytes;
  BatonDeviceBlock* blocks;
  BatonDeviceBlock* free_blocks[kBatonSizeClasses];
  char message[400];
} BatonDeviceState;

/// The numbers that the first check to fail gave for its message.
typedef struct BatonShown {
  /// 0 until a check fails.
  int32_t check;
  int32_t count;
  int64_t values[kBatonMostShown];
} BatonShown;

/// A tensor that lasts from call to call. Its memory is not on the heap, which a call may start by emptying.
typedef struct BatonState {
  char* memory;
  /// The bytes that it uses, those that it has, and those that it is about to get.
  int64_t bytes, room, wanted_room;
  bool has_value;
  /// With the axes in the program's order.
  DLTensor view;
  int64_t shape[kBatonMostStateRank], strides[kBatonMostStateRank];
} BatonState;

struct BatonContext {
  /// First, so that a kernel's pointer to it is also one to the context.
  BatonServices services;
  const BatonModule* module;
  const BatonProgram* program;
  const char* weights;
  /// Enough for the static plans. Once an open plan needs more, all plans use the grown one.
  char* workspace;
  char* grown_workspace;
  int64_t grown_workspace_bytes;
  char* thread_scratch;
  int32_t threads;
  /// Each slot has room for one layout of every open plan.
  int32_t layout_slots;
  char* layouts;
  int64_t layout_clock;
  /// Each has room for `most_blocks`.
  BatonBlock* blocks;
  BatonGap* gaps;
  /// Each has room for `most_operands`, and the last for `most_extents`.
  void **bases, **operands;
  BatonValue **reads, **writes;
  int64_t* extents;
  /// The size of the reservation that starts with this context; 0 if the caller owns the memory.
  size_t reserved_bytes;
  BatonPool* pool;
  BatonHeap heap;
  int64_t heap_lock;
  BatonDeviceState* device;
  uint64_t random_state;
  /// The states share one block, which is large enough for huge pages sooner than each would be.
  BatonState* states;
  char* state_block;
  int64_t state_block_bytes;

  /// The site that an error is reported at, and the kernel that is running with its results so far.
  const BatonSite* site;
  const BatonKernel* kernel;
  BatonValue** kernel_results;
  /// The tensor that the running kernel views, if any.
  BatonTensor* viewed;
  /// While a plan is laid out, the running prologue's results and the plan's extents.
  const BatonOperand* measured_results;
  int64_t* measured_extents;
  /// The caller's outputs, or null.
  const DLTensor* outputs;
  int32_t output_count;
  /// What the last call returned, and its tensors.
  BatonValue* result;
  DLTensor* results;
  int32_t result_count;
  int32_t result_capacity;
  /// Null, or the time spent at each site.
  BatonSiteTime* profile;
  BatonShown shown;
  BatonError error;
};

// errors.c

__attribute__((format(printf, 3, 4))) bool baton_fail(BatonContext* context, BatonStatus status,
                                                      const char* format, ...);
bool baton_fail_for_memory(BatonContext* context);
/// Reports what a kernel gave other than 0.
bool baton_fail_check(BatonContext* context, const BatonSite* site, BatonList checks, int32_t number);

typedef struct BatonTypeText {
  char text[160];
} BatonTypeText;
/// `Tensor[(1, ?), float32]`.
BatonTypeText baton_type_text(DLDataType dtype, const int64_t* shape, int32_t rank);

// values.c

static inline BatonValue* baton_retain(BatonValue* value) { return ++value->references, value; }
void baton_destroy(BatonContext* context, BatonValue* value);
static inline void baton_release(BatonContext* context, BatonValue* value) {
  if (value && --value->references == 0) baton_destroy(context, value);
}

/// Negative if an extent is, or if the product is absurd.
int64_t baton_byte_count(const int64_t* shape, int32_t rank, int64_t element_bytes);
/// As `baton_byte_count`, but a negative answer is the program's error.
int64_t baton_require_bytes(BatonContext* context, DLDataType dtype, const int64_t* shape, int32_t rank);
/// Fails unless the new shape has as many elements as the old.
bool baton_require_same_size(BatonContext* context, DLDataType dtype, const int64_t* old_shape,
                             int32_t old_rank, const int64_t* shape, int32_t rank);
BatonRecord* baton_new_record(BatonContext* context, int64_t tag, int32_t count);
/// A tensor that has no elements yet on either side.
BatonTensor* baton_new_tensor(BatonContext* context, DLDataType dtype, const int64_t* shape, int32_t rank);
BatonTensor* baton_new_tensor_of(BatonContext* context, const BatonTensorType* type);
bool baton_allocate_host(BatonContext* context, BatonTensor* tensor);
/// Makes the tensor use a caller's row-major memory.
void baton_borrow(BatonTensor* tensor, const DLTensor* memory);
BatonTensor* baton_view(BatonContext* context, BatonTensor* tensor, const int64_t* shape, int32_t rank);
/// The elements on the host, copied there if need be.
void* baton_host_data(BatonContext* context, BatonTensor* tensor);
DLTensor baton_to_dlpack(BatonTensor* tensor, void* data);

/// Whether a shape fits a type of a signature. The first `*bound` of the context's extents are the values of
/// its variables so far, and more are added.
bool baton_fits(BatonContext* context, const BatonTensorType* type, const int64_t* shape, int32_t rank,
                int32_t* bound);
/// The type that `baton_fits` wanted.
BatonTypeText baton_wanted_text(const BatonContext* context, const BatonTensorType* type, int32_t bound);
/// As `baton_fits` for a shape of the right rank, but a misfit is the program's error.
bool baton_require_fit(BatonContext* context, const BatonTensorType* type, const int64_t* shape,
                       int32_t* bound);

// call.c

/// `role` is what an error calls the tensor. `bound` is as for `baton_fits`.
bool baton_check_argument(BatonContext* context, const BatonTensorType* type, const DLTensor* tensor,
                          const char* role, int32_t* bound);
/// Views a caller's memory, or copies it if it is not row-major.
BatonTensor* baton_import_tensor(BatonContext* context, const DLTensor* input);

// state.c

/// Checks the states against the inputs, which have given `bound` variables, and makes them the `arguments`.
bool baton_pass_states(BatonContext* context, int32_t bound, BatonValue** arguments);
/// Makes the tensors the new states. If this fails, those keep their shapes.
bool baton_keep_states(BatonContext* context, BatonValue* const* results);
/// Moves the tensor's elements to the heap if they lie in the memory of a state, which is about to change.
bool baton_detach_from_states(BatonContext* context, BatonTensor* tensor);

// kernels.c

void baton_install_services(BatonContext* context);
/// These two take the context's operands, and the first its extents too.
bool baton_call_prologue(BatonContext* context, const BatonSite* site);
bool baton_call_kernel(BatonContext* context, const BatonSite* site, const int64_t* extents);
/// Each reads values from `reads` and leaves new ones in `writes`.
bool baton_run_kernel(BatonContext* context, const BatonSite* site, BatonValue* const* reads,
                      BatonValue** writes);
bool baton_run_extern(BatonContext* context, const BatonSite* site, BatonValue* const* reads,
                      BatonValue** writes);

static inline const BatonSite* baton_site(const BatonContext* context, uint32_t number) {
  return BATON_ITEMS(BatonSite, context->program, context->program->sites) + number;
}
static inline const BatonKernel* baton_kernel_at(const BatonContext* context, const BatonSite* site) {
  return BATON_ITEMS(BatonKernel, context->program, context->program->kernels) + site->kernel;
}
/// A site in the standard library has no place, so errors there are reported at the call that led to it.
static inline void baton_enter_site(BatonContext* context, const BatonSite* site) {
  if (site->place.line) context->site = site;
}
void baton_record_time(BatonContext* context, const BatonSite* site, int64_t began);

// layout.c

void baton_forget_layouts(BatonContext* context);
/// The layout of an open plan for the shapes of these inputs, which is worked out unless it is remembered.
BatonLayout* baton_lay_out_plan(BatonContext* context, const BatonPlan* plan, BatonValue* const* reads);
static inline BatonOperand* baton_layout_operands(BatonLayout* layout) { return (BatonOperand*)(layout + 1); }
static inline int64_t* baton_layout_extents(BatonLayout* layout, const BatonPlan* plan) {
  return (int64_t*)(baton_layout_operands(layout) + plan->operands.count);
}

// plans.c

/// A plan with the values and the layout of one call.
typedef struct BatonPlanRun {
  const BatonPlan* plan;
  BatonValue* const* reads;
  BatonValue* const* writes;
  const BatonOperand* operands;
  const int64_t* extents;
  /// 0 for a static plan, which always has enough.
  int64_t workspace_bytes;
} BatonPlanRun;

/// These two count the plan's inputs, and then its outputs.
static inline BatonTensor* baton_plan_tensor(const BatonPlanRun* run, uint32_t position) {
  const uint32_t input_count = run->plan->inputs.count;
  return (BatonTensor*)(position < input_count ? run->reads[position] : run->writes[position - input_count]);
}
static inline bool baton_plan_uses(const BatonProgram* program, const BatonPlan* plan, uint32_t position) {
  if (position < plan->inputs.count)
    return BATON_ITEMS(BatonPlanTensor, program, plan->inputs)[position].is_used;
  return BATON_ITEMS(BatonPlanTensor, program, plan->outputs)[position - plan->inputs.count].is_used;
}

/// As `baton_run_kernel`. `outermost` says that what the current function returns goes to the caller.
bool baton_run_plan(BatonContext* context, int32_t number, BatonValue* const* reads, BatonValue** writes,
                    bool outermost);
void baton_drop_grown_workspace(BatonContext* context);

// offload.c

bool baton_open_device(BatonContext* context);
void baton_close_device(BatonContext* context);
/// Frees every block for reuse in a fixed order, so that equal calls get equal addresses.
void baton_tidy_device(BatonContext* context);
/// Turns what a function of the driver gave into the runtime's convention.
bool baton_device_did(BatonContext* context, int status);
bool baton_allocate_device(BatonContext* context, BatonTensor* tensor);
void baton_free_device_block(BatonContext* context, BatonDeviceBlock* block);
bool baton_launch_plan(BatonContext* context, int32_t number, const BatonPlanRun* run);
bool baton_launch_kernel(BatonContext* context, const BatonSite* site, BatonValue* const* reads,
                         BatonValue* const* results);
/// Copies a tensor into a caller's memory on the device.
bool baton_copy_to_device(BatonContext* context, BatonTensor* tensor, const DLTensor* memory);

// machine.c

/// Takes over the arguments, and gives the function's result.
BatonValue* baton_execute(BatonContext* context, uint32_t function, BatonValue* const* arguments,
                          int32_t count);
