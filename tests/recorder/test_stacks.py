"""A stack that is recognised without unwinding is the one that a full unwind finds."""

import pytest


@pytest.mark.unsanitized
@pytest.mark.parametrize("shape", ["siblings", "recursion", "one-array", "two-arrays",
                                   "old-backtrace", "signals", "coroutines",
                                   "signals-in-coroutines"])
def test_each_call_has_its_own_callers(doubles, shape):
    run = doubles(f"stacks {shape}")
    unwound = [list(map(int, line.split())) for line in run.stdout.splitlines()]
    frames = {}
    for stack, address in run.trace.rows("SELECT stack_id, address FROM frames JOIN modules m "
                                         "ON m.id = module_id WHERE path LIKE '%/stacks' "
                                         "ORDER BY position"):
        frames.setdefault(stack, []).append(address)
    recorded = [frames[stack][1:] for stack in run.trace.column(
        "SELECT stack_id FROM calls WHERE api = 'cudaMemset' ORDER BY start_ns")]
    assert len(set(map(tuple, unwound))) > 1
    assert recorded == unwound
