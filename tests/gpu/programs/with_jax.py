"""JAX: an upload, a compiled function and a download, 100 times."""
import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # other tests share the GPU

import jax  # noqa: E402
import numpy  # noqa: E402

increment = jax.jit(lambda values: values + 1)
host = numpy.ones(4096, dtype=numpy.float32)
for _ in range(100):
    device = jax.device_put(host)
    device = increment(device)
    host = numpy.asarray(device)
print(f"checksum={host.sum():.0f}")
