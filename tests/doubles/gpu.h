// The made-up GPUs behind the driver's double: their memory, and their timelines.
#pragma once

#include "tests/doubles/double.h"

enum { GPU_COUNT = 2 };

extern _Thread_local uint32_t gpu_current, gpu_correlation;
void gpu_emit(const void *record, size_t size_bytes);

CUresult gpu_allocate(void *address_out, size_t size_bytes, CUpti_ActivityMemoryKind kind);
CUresult gpu_free(CUdeviceptr address);
CUresult gpu_copy(CUdeviceptr dst, CUdeviceptr src, size_t size_bytes, CUstream stream);
CUresult gpu_set(CUdeviceptr dst, unsigned char value, size_t size_bytes);
CUresult gpu_launch(CUfunction kernel, unsigned block_count, unsigned threads, CUstream stream,
                    void **arguments);

// Passes on `result`, or a kernel's fault, once the current GPU is idle.
CUresult gpu_wait(CUresult result);
CUresult gpu_reset(void);

// A graph is a number of empty kernels.
CUresult gpu_begin_capture(void);
CUresult gpu_end_capture(CUgraph *graph);
CUresult gpu_launch_graph(CUgraphExec graph, CUstream stream);
