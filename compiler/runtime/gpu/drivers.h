// The GPU drivers. Each loads its vendor's library when it is opened, so neither needs an SDK to build.
#pragma once

#include "compiler/runtime/device.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const BatonDevice baton_cuda_device;
extern const BatonDevice baton_opencl_device;

/// The compute capability of the CUDA device, as in `sm_80`, or 0 if there is none.
int baton_cuda_architecture(void);

#ifdef __cplusplus
}
#endif
