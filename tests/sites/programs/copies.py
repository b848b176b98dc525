"""Copies through ctypes, which releases the GIL. Each copy's size is the number of its line."""
import ctypes
import functools
import sys
import threading

cudart = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
memcpy = ctypes.CDLL(None).cudaMemcpy
memcpy.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
copy = functools.partial(memcpy, 16, 32)


def line():
    return sys._getframe(1).f_lineno


class Batch:
    def __init__(self):
        copy(line(), 1)


def batches():
    copy(line(), 1)
    yield Batch()
    copy(line(), 1)


def größe_测量(depth):
    copy(line(), 1)
    if depth:
        größe_测量(depth - 1)


def work():
    for _ in range(200):  # often enough for the interpreter to specialise its calls
        sorted(batches(), key=lambda _: copy(line(), 1))
    größe_测量(199)


threads = [threading.Thread(target=work) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
