// The register machine that runs Relay functions. Its stack is on the heap, so recursion is not bound by the
// caller's.
#include <string.h>

#include "compiler/runtime/context.h"

enum { kFirstStackBytes = 1024, kMostStackBytes = 512 << 20 };

typedef struct Instruction {
  int32_t opcode;
  uint32_t site;
  int32_t immediate;
  int32_t read_count;
  int32_t write_count;
  int32_t registers[];
} Instruction;

/// Where the caller's frame starts on the stack, and its call, which is null for the outermost frame.
typedef struct Link {
  size_t caller;
  const Instruction* call;
} Link;

typedef struct Frame {
  Link link;
  uint32_t register_count;
  BatonValue* registers[];
} Frame;

typedef struct Machine {
  BatonContext* context;
  char* stack;
  size_t capacity;
  Frame* frame;
  const Instruction* next;
  /// The values that the current instruction reads and writes.
  BatonValue **reads, **writes;
} Machine;

static size_t frame_bytes(uint32_t register_count) {
  return sizeof(Frame) + register_count * sizeof(BatonValue*);
}

static const Instruction* after(const Instruction* instruction) {
  return (const Instruction*)(instruction->registers + instruction->read_count + instruction->write_count);
}

static bool grow_stack(Machine* machine, size_t bytes) {
  if (bytes > kMostStackBytes)
    return baton_fail(machine->context, kBatonProgramError,
                      "the recursion is too deep: its stack has reached 512 MiB");
  size_t capacity = kFirstStackBytes;
  while (capacity < bytes) capacity *= 2;
  char* stack = baton_take(&machine->context->heap, capacity);
  if (!stack) return baton_fail_for_memory(machine->context);
  if (machine->stack) memcpy(stack, machine->stack, machine->capacity);
  baton_give(&machine->context->heap, machine->stack, machine->capacity);
  machine->stack = stack;
  machine->capacity = capacity;
  return true;
}

/// Starts a function in a frame at `offset`, and takes over the arguments and the closure, which may be null.
static bool enter(Machine* machine, size_t offset, Link link, uint32_t number, BatonValue* const* arguments,
                  int32_t count, BatonRecord* closure) {
  const BatonProgram* program = machine->context->program;
  const BatonFunction* function = BATON_ITEMS(BatonFunction, program, program->functions) + number;
  const size_t end = offset + frame_bytes(function->register_count);
  if (end > machine->capacity && !grow_stack(machine, end)) return false;
  Frame* frame = machine->frame = (Frame*)(machine->stack + offset);
  *frame = (Frame){link, function->register_count};
  BatonValue** next = frame->registers;
  for (int32_t i = 0; i < count; ++i) *next++ = arguments[i];
  if (closure) {
    *next++ = &closure->value;
    for (int32_t i = 0; i < closure->value.count; ++i) *next++ = baton_retain(closure->fields[i]);
  }
  while (next != frame->registers + function->register_count) *next++ = NULL;
  machine->next = BATON_ITEMS(Instruction, program, function->code);
  return true;
}

static void empty_frame(Machine* machine) {
  for (uint32_t i = 0; i < machine->frame->register_count; ++i)
    baton_release(machine->context, machine->frame->registers[i]);
}

static bool call_function(Machine* machine, const Instruction* call) {
  for (int32_t i = 0; i < call->read_count; ++i) baton_retain(machine->reads[i]);
  BatonRecord* closure = call->immediate < 0 ? (BatonRecord*)machine->reads[0] : NULL;
  size_t offset = (char*)machine->frame - machine->stack;
  Link link = {offset, call};
  if (call->opcode == kBatonTailCall) {
    link = machine->frame->link;
    empty_frame(machine);
  } else {
    offset += frame_bytes(machine->frame->register_count);
  }
  const int32_t skipped = closure != NULL;
  return enter(machine, offset, link, closure ? closure->tag : call->immediate, machine->reads + skipped,
               call->read_count - skipped, closure);
}

static void return_to_caller(Machine* machine, BatonValue* result) {
  const Instruction* call = machine->frame->link.call;
  machine->frame = (Frame*)(machine->stack + machine->frame->link.caller);
  machine->frame->registers[call->registers[call->read_count]] = result;
  machine->next = after(call);
  baton_enter_site(machine->context, baton_site(machine->context, call->site));
}

static BatonValue* make_record(BatonContext* context, int32_t tag, BatonValue* const* fields, int32_t count) {
  BatonRecord* record = baton_new_record(context, tag, count);
  for (int32_t i = 0; record && i < count; ++i) record->fields[i] = baton_retain(fields[i]);
  return (BatonValue*)record;
}

static const BatonConstant* constant_at(const BatonProgram* program, int32_t number) {
  return BATON_ITEMS(BatonConstant, program, program->constants) + number;
}

static BatonValue* load_constant(BatonContext* context, int32_t number) {
  const BatonConstant* constant = constant_at(context->program, number);
  BatonTensor* tensor = baton_new_tensor_of(context, &constant->type);
  if (!tensor || tensor->bytes == 0) return (BatonValue*)tensor;
  tensor->host = (void*)(context->weights + constant->offset);
  if (context->device) tensor->device = (BatonAddress){context->device->weights, constant->offset};
  return &tensor->value;
}

static BatonValue* view_as(BatonContext* context, BatonValue* tensor, int32_t constant) {
  const BatonList dims = constant_at(context->program, constant)->type.dims;
  return (BatonValue*)baton_view(context, (BatonTensor*)tensor, BATON_ITEMS(int64_t, context->program, dims),
                                 (int32_t)dims.count);
}

/// A step of SplitMix64.
static BatonValue* draw_seed(BatonContext* context) {
  BatonTensor* tensor = baton_new_tensor(context, (DLDataType){kDLUInt, 64, 1}, NULL, 0);
  if (!tensor || !baton_allocate_host(context, tensor)) return NULL;
  uint64_t mixed = context->random_state += 0x9E3779B97F4A7C15U;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9U;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBU;
  *(uint64_t*)tensor->host = mixed ^ (mixed >> 31);
  return &tensor->value;
}

static void assign(BatonContext* context, BatonRecord* reference, BatonValue* content) {
  BatonValue* old = reference->fields[0];
  reference->fields[0] = baton_retain(content);
  baton_release(context, old);
}

static void drop_registers(Machine* machine, const Instruction* drop) {
  for (int32_t i = 0; i < drop->read_count; ++i) {
    baton_release(machine->context, machine->reads[i]);
    machine->frame->registers[drop->registers[i]] = NULL;
  }
}

static void jump(Machine* machine, const Instruction* from) {
  machine->next = (const Instruction*)((const int32_t*)from + from->immediate);
}

/// Carries out any instruction that stays within its function.
static bool perform(Machine* machine, const Instruction* instruction, const BatonSite* site) {
  BatonContext* context = machine->context;
  BatonValue **reads = machine->reads, **writes = machine->writes;
  const int32_t immediate = instruction->immediate;
  switch ((BatonOpcode)instruction->opcode) {
    case kBatonConstant:
      return (writes[0] = load_constant(context, immediate));
    case kBatonMove:
      return (writes[0] = baton_retain(reads[0]));
    case kBatonDrop:
      return drop_registers(machine, instruction), true;
    case kBatonRecord:
      return (writes[0] = make_record(context, immediate, reads, instruction->read_count));
    case kBatonField:
      return (writes[0] = baton_retain(((BatonRecord*)reads[0])->fields[immediate]));
    case kBatonAssign:
      return assign(context, (BatonRecord*)reads[0], reads[1]), true;
    case kBatonJump:
      return jump(machine, instruction), true;
    case kBatonJumpUnless: {
      const char* condition = baton_host_data(context, (BatonTensor*)reads[0]);
      if (condition && !*condition) jump(machine, instruction);
      return condition;
    }
    case kBatonSkipIfTag:
      if (((BatonRecord*)reads[0])->tag == immediate) machine->next = after(machine->next);
      return true;
    case kBatonRunPlan:
      return baton_run_plan(context, immediate, reads, writes, !machine->frame->link.call);
    case kBatonRunKernel:
      return baton_run_kernel(context, site, reads, writes);
    case kBatonRunExtern:
      return baton_run_extern(context, site, reads, writes);
    case kBatonView:
      return (writes[0] = view_as(context, reads[0], immediate));
    case kBatonSeed:
      return (writes[0] = draw_seed(context));
    default:
      return baton_fail(context, kBatonProgramError, "%s", BATON_TEXT(context->program, immediate));
  }
}

static BatonValue* run_machine(Machine* machine) {
  for (;;) {
    const Instruction* instruction = machine->next;
    const BatonSite* site = baton_site(machine->context, instruction->site);
    BatonValue** registers = machine->frame->registers;
    machine->next = after(instruction);
    baton_enter_site(machine->context, site);
    for (int32_t i = 0; i < instruction->read_count; ++i)
      machine->reads[i] = registers[instruction->registers[i]];

    if (instruction->opcode == kBatonReturn) {
      BatonValue* result = baton_retain(machine->reads[0]);
      empty_frame(machine);
      if (!machine->frame->link.call) return result;
      return_to_caller(machine, result);
    } else if (instruction->opcode == kBatonCall || instruction->opcode == kBatonTailCall) {
      if (!call_function(machine, instruction)) return NULL;
    } else {
      if (!perform(machine, instruction, site)) return NULL;
      const int32_t* targets = instruction->registers + instruction->read_count;
      for (int32_t i = 0; i < instruction->write_count; ++i) registers[targets[i]] = machine->writes[i];
    }
  }
}

BatonValue* baton_execute(BatonContext* context, uint32_t function, BatonValue* const* arguments,
                          int32_t count) {
  Machine machine = {.context = context, .reads = context->reads, .writes = context->writes};
  if (!enter(&machine, 0, (Link){0, NULL}, function, arguments, count, NULL)) return NULL;
  BatonValue* result = run_machine(&machine);
  baton_give(&context->heap, machine.stack, machine.capacity);
  return result;
}
