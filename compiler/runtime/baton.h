// The C interface of a compiled Relay program.
#ifndef BATON_RUNTIME_H
#define BATON_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#if defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

// The part of DLPack's layout that Baton uses, for builds that do not have its header.
#ifndef DLPACK_DLPACK_H_
typedef enum { kDLCPU = 1, kDLCUDA = 2, kDLOpenCL = 4 } DLDeviceType;
typedef enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4 } DLDataTypeCode;
typedef struct {
  DLDeviceType device_type;
  int32_t device_id;
} DLDevice;
typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} DLDataType;
typedef struct {
  void* data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
} DLTensor;
#endif

/// DLPack's code for bool, which has 8 bits. Older copies of its header lack it.
enum { kBatonBoolCode = 6 };

#define BATON_API __attribute__((visibility("default")))

/// A compiled program with its weights. It never changes, and any number of threads may use it.
typedef struct BatonModule BatonModule;
/// The memory and threads that calls run on. It serves one call at a time, so each caller opens its own.
typedef struct BatonContext BatonContext;

typedef enum BatonStatus {
  kBatonOk = 0,
  /// The program failed on these values: a shape mismatch, a failed `match?`, a division by zero.
  kBatonProgramError = 1,
  /// The call does not fit the function's signature.
  kBatonBadArgument = 2,
  /// Memory ran out, a device failed, or the processor lacks an instruction.
  kBatonSystemError = 3
} BatonStatus;

typedef struct BatonError {
  BatonStatus status;
  /// Where in the source the program failed. Lines and columns count from 1; the line is 0 for nowhere.
  const char* file;
  uint32_t line;
  uint32_t column;
  /// The same as byte offsets.
  uint32_t begin;
  uint32_t end;
  char message[512];
} BatonError;

/// `threads` counts the caller; 0 means one for each processor. Gives null on failure. Here and below,
/// `error` may be null.
BATON_API BatonContext* baton_open(const BatonModule* module, int32_t threads, BatonError* error);
/// Opens a single-threaded context that lives within `memory` and asks the system for nothing.
BATON_API BatonContext* baton_open_in(const BatonModule* module, void* memory, size_t bytes,
                                      BatonError* error);
BATON_API void baton_close(BatonContext* context);
/// Restarts the context's random numbers, which otherwise go on from call to call. It opens with the seed 0.
BATON_API void baton_seed(BatonContext* context, uint64_t seed);

/// The number of the function of this name, without its `@`; -1 if there is none.
BATON_API int32_t baton_find(const BatonModule* module, const char* name);
/// Null past the last function.
BATON_API const char* baton_function_name(const BatonModule* module, int32_t function);
/// Tuples are flattened depth first. A function that returns a data type has -1 outputs.
BATON_API int32_t baton_input_count(const BatonModule* module, int32_t function);
BATON_API int32_t baton_output_count(const BatonModule* module, int32_t function);
/// Sets the dtype and shape, in which an extent that is not fixed is negative, and gives the name.
BATON_API const char* baton_describe_input(const BatonModule* module, int32_t function, int32_t position,
                                           DLTensor* tensor);
BATON_API const char* baton_describe_output(const BatonModule* module, int32_t function, int32_t position,
                                            DLTensor* tensor);
/// An extent as the program spells it, such as `8`, `batch`, `past + length` or `?`; null if there is none.
BATON_API const char* baton_input_extent(const BatonModule* module, int32_t function, int32_t position,
                                         int32_t axis);
BATON_API const char* baton_output_extent(const BatonModule* module, int32_t function, int32_t position,
                                          int32_t axis);

/// Calls a function. An output with `data` receives its result there: it must be row-major, have the
/// result's shape, and overlap no other argument. An output whose `data` is null is filled in to view the
/// context's memory, or an input's, until the next call. With null `outputs`, ask `baton_results`.
BATON_API BatonStatus baton_call(BatonContext* context, int32_t function, const DLTensor* inputs,
                                 int32_t input_count, DLTensor* outputs, int32_t output_count,
                                 BatonError* error);
/// The results of the last call, valid until the next.
BATON_API const DLTensor* baton_results(const BatonContext* context, int32_t* count);

/// The tensors that each context keeps from one call to the next, as `--state` asked. They are neither inputs
/// nor outputs of their function. `baton_describe_state` is like `baton_describe_input`.
BATON_API int32_t baton_state_count(const BatonModule* module);
BATON_API const char* baton_describe_state(const BatonModule* module, int32_t position, DLTensor* tensor);
/// Views one of them, with strides, until the state next changes. Null while it has no value.
BATON_API const DLTensor* baton_state(const BatonContext* context, int32_t position);
/// Copies a tensor on the host into the state. Its own view, shortened along the axis that grows, is not
/// copied.
BATON_API BatonStatus baton_set_state(BatonContext* context, int32_t position, const DLTensor* tensor,
                                      BatonError* error);
/// The next call starts from zeros again, with every open extent that its inputs do not give being 0.
BATON_API void baton_reset_state(BatonContext* context);

/// What an ExternFunc is in C. Tensors are row-major and on the host. An output of static shape comes with
/// its memory; for any other, the function fills in `shape` and points `data` at memory of its own, which is
/// copied at once. It gives null, or the message of an error.
typedef const char* (*BatonExternFunction)(const DLTensor* inputs, int32_t input_count, DLTensor* outputs,
                                           int32_t output_count);

#ifdef __cplusplus
}
#endif

#endif  // BATON_RUNTIME_H
