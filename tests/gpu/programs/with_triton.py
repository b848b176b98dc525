"""A Triton kernel, which is launched through the driver API, 100 times."""
import torch
import triton
import triton.language as tl


@triton.jit
def increment(values, BLOCK: tl.constexpr):
    cells = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(cells, tl.load(cells) + 1)


device = torch.ones(4096, device="cuda")
for _ in range(100):
    increment[(16,)](device, BLOCK=256)
print(f"checksum={device.sum().item():.0f}")
