// What the runtime asks of a GPU's driver. The runtime decides where each tensor lives, and copies it when
// the other side needs it; the driver moves bytes and launches kernels, in the order that it is asked to.
#pragma once

#include <stdint.h>

/// A place in the device's memory: what `allocate` gave, or a caller's `DLTensor::data`, and bytes past it.
typedef struct BatonAddress {
  void* buffer;
  int64_t offset;
} BatonAddress;

typedef struct BatonLaunch {
  /// As in `DeviceKernel::id`.
  int32_t kernel;
  /// The parameters, the results, then the kernel's scratch memory. Offsets are multiples of 64 bytes, and
  /// of 256 for anything that large, unless the tensor is the caller's.
  const BatonAddress* addresses;
  /// The parameters' variables in order of first appearance.
  const int64_t* extents;
} BatonLaunch;

enum { kBatonDeviceFailed = -1 };

/// What a launch leaves on the device when one of its checks fails.
enum { kBatonMostShownOnDevice = 7 };
typedef struct BatonDeviceStatus {
  /// From 1; 0 if all have passed.
  int64_t check;
  /// The numbers for the check's message.
  int64_t shown[kBatonMostShownOnDevice];
} BatonDeviceStatus;

typedef struct BatonFailedLaunch {
  int32_t position;
  BatonDeviceStatus status;
} BatonFailedLaunch;

/// Each context opens its own state, and uses it from one thread at a time. A function that gives an int
/// gives 0, or `kBatonDeviceFailed` after writing to the `message` that `open` was given.
typedef struct BatonDevice {
  /// DLPack's code for the device.
  int32_t type;
  /// `code` is what `Accelerator::finish` gave. Gives null on failure.
  void* (*open)(const void* code, int64_t code_bytes, char* message, int32_t message_bytes);
  void (*close)(void* state);
  /// Gives null on failure. The runtime keeps buffers for reuse, so this may be slow.
  void* (*allocate)(void* state, int64_t bytes);
  void (*release)(void* state, void* buffer);
  /// The host's memory is free for reuse when these two return.
  int (*upload)(void* state, BatonAddress to, const void* from, int64_t bytes);
  int (*download)(void* state, void* to, BatonAddress from, int64_t bytes);
  int (*copy)(void* state, BatonAddress to, BatonAddress from, int64_t bytes);
  /// Starts the launches. The same `plan`, unless it is -1, always means the same kernels, and as a rule the
  /// same addresses, so it can be replayed. If a check fails, this gives the check's number, from 1, and
  /// fills in `failed`.
  int (*run)(void* state, int32_t plan, const BatonLaunch* launches, int32_t count,
             BatonFailedLaunch* failed);
  /// Waits for all that was started.
  int (*finish)(void* state);
} BatonDevice;
