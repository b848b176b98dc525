"""Starts torch.profiler, which wants CUPTI too, around 50 of 100 kernels."""
import torch


def count(total):
    for _ in range(50):
        total += 1


total = torch.zeros((), device="cuda")
with torch.profiler.profile():
    count(total)
count(total)
print(f"checksum={total.item():.0f}")
