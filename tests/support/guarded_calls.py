"""Calls a compiled library through its C interface, with a page that faults before and after every argument.

The calls are made by this file run as a program, so that a fault ends that process and not the tests.
"""

import ctypes
import mmap
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
DLPACK_CPU = 1
NO_ACCESS = 0
# It fills the rest of an argument's pages, and a result until that is written.
FILLER = 0xA5


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    ]


class BatonError(ctypes.Structure):
    _fields_ = [
        ("status", ctypes.c_int),
        ("file", ctypes.c_char_p),
        ("place", ctypes.c_uint32 * 4),
        ("message", ctypes.c_char * 512),
    ]


def protect(pages, access):
    failed = ctypes.CDLL(None).mprotect(
        ctypes.c_void_p(pages.ctypes.data), ctypes.c_size_t(pages.size), access
    )
    assert not failed


class GuardedArray:
    """An array between two guard pages. It can touch only one of them: that at its `side`, "start" or "end"."""

    def __init__(self, like, side):
        page = mmap.PAGESIZE
        room = -(-like.nbytes // page) * page
        memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
        protect(memory[:page], NO_ACCESS)
        protect(memory[-page:], NO_ACCESS)
        self.pages = memory[page:-page]
        self.pages[:] = FILLER
        start = 0 if side == "start" else room - like.nbytes
        self.margins = self.pages[:start], self.pages[start + like.nbytes :]
        self.array = self.pages[start : start + like.nbytes].view(like.dtype).reshape(like.shape)

    @classmethod
    def read_only(cls, values, side):
        guarded = cls(values, side)
        guarded.array[...] = values
        protect(guarded.pages, mmap.PROT_READ)
        return guarded

    def tensor(self):
        array = self.array
        return DLTensor(
            data=array.ctypes.data,
            device_type=DLPACK_CPU,
            ndim=array.ndim,
            code=DLPACK_CODES[array.dtype.kind],
            bits=8 * array.itemsize,
            lanes=1,
            shape=(ctypes.c_int64 * array.ndim)(*array.shape),
        )


class Context:
    def __init__(self, path, threads):
        self.library, self.error = ctypes.CDLL(path), BatonError()
        module = ctypes.byref(ctypes.c_char.in_dll(self.library, f"{Path(path).stem}_module"))
        self.main = self.library.baton_find(module, b"main")
        self.library.baton_open.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.library.baton_open(module, threads, ctypes.byref(self.error)))
        assert self.handle, self.error.message

    def call(self, inputs, results_like, side):
        arguments = [GuardedArray.read_only(array, side) for array in inputs]
        results = [GuardedArray(array, side) for array in results_like]
        given, taken = ((DLTensor * len(row))(*(one.tensor() for one in row)) for row in (arguments, results))
        status = self.library.baton_call(
            self.handle, self.main, given, len(given), taken, len(taken), ctypes.byref(self.error)
        )
        assert status == 0, self.error.message
        for result in results:
            assert all((margin == FILLER).all() for margin in result.margins), "it wrote outside a result"
        return [result.array.copy() for result in results]

    def close(self):
        self.library.baton_close(self.handle)


def make_calls(path, thread_counts, calls):
    answers = []
    for threads in thread_counts:
        context = Context(path, threads)
        for side in ("end", "start"):
            answers.append([context.call(inputs, results_like, side) for inputs, results_like in calls])
        context.close()
    return answers


def call_guarded(library, calls, thread_counts):
    """Each call is a list of inputs and a list of arrays like its results. They are made in turn on one context,
    once for each number of threads and each side. Gives a list of the calls' results for each such round."""
    request = pickle.dumps((str(library), thread_counts, calls))
    done = subprocess.run(
        [sys.executable, __file__], input=request, capture_output=True, timeout=300, check=False
    )
    assert done.returncode >= 0, f"the library died of {signal.Signals(-done.returncode).name}"
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


if __name__ == "__main__":
    pickle.dump(make_calls(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
