"""Runs each test of the GPU schedules on OpenCL, and on CUDA too where there is a device."""

import ctypes
import functools

import pytest


@functools.cache
def cuda_architecture():
    """The device's compute capability, as in sm_80, or 0."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    major, minor = ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) == 0:
        driver.cuDeviceGetAttribute(ctypes.byref(major), 75, 0)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), 76, 0)
    return 10 * major.value + minor.value


@pytest.fixture(params=["opencl", "sm_75", "sm_80", "sm_90"])
def target(request):
    """The options that choose a device. Each CUDA architecture has instructions of its own."""
    if request.param == "opencl":
        return ["--target", "opencl"]
    needed, present = int(request.param.removeprefix("sm_")), cuda_architecture()
    if not present:
        pytest.skip("needs a CUDA device")
    # Later devices run the code for any architecture but sm_90.
    if present < needed or (needed == 90 and present != 90):
        pytest.skip(f"needs a CUDA device that runs {request.param}")
    return ["--target", "cuda", "--gpu-arch", request.param]
