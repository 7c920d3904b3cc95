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


@pytest.fixture(
    params=[
        "opencl",
        *(f"sm_{n}" for n in (75, 80, 90) if n <= cuda_architecture() <= (90 if n == 90 else 999)),
    ]
)
def target(request):
    """The options that choose a device. Each CUDA architecture has instructions of its own."""
    if request.param != "opencl":
        return ["--target", "cuda", "--gpu-arch", request.param]
    return ["--target", "opencl"]
