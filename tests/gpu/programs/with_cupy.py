"""CuPy: an upload, a kernel and a download, 100 times."""
import cupy
import numpy

host = numpy.ones(4096, dtype=numpy.float32)
for _ in range(100):
    device = cupy.asarray(host)
    device = device + 1
    host = device.get()
print(f"checksum={host.sum():.0f}")
