#include "analyzer/calibration/rig.h"

#include <string.h>

extern const char embedded_kernels_ptx[];

enum { ATTRIBUTE_COPY_ENGINES = 40, HOST_ALLOC_MAPPED = 2, EVENT_WITHOUT_TIMING = 2 };
enum { MOVE_THREADS = 64, SMALL_NODE_BYTES = 4096 };

static void describe(struct rig *rig, int number, struct trace_device *device) {
    struct driver *driver = &rig->driver;
    unsigned char uuid[16] = {0};
    device->id = number;
    DRIVER(driver, cuDeviceGetName, device->name, sizeof device->name, number);
    DRIVER(driver, cuDeviceGetAttribute, &device->copy_engines, ATTRIBUTE_COPY_ENGINES, number);
    DRIVER(driver, cuDeviceGetPCIBusId, rig->bus_id, sizeof rig->bus_id, number);
    DRIVER(driver, cuDeviceGetUuid, uuid, number);
    trace_device_set_uuid(device, uuid);
}

static bool choose_device(struct rig *rig, int number, const char *uuid,
                          struct trace_device *device) {
    int count = 0;
    DRIVER(&rig->driver, cuDeviceGetCount, &count);
    for (int i = 0; i < count && !rig->driver.failed; i++) {
        describe(rig, i, device);
        if (uuid ? !strcmp(uuid, device->uuid) : i == number)
            return !rig->driver.failed;
    }
    if (rig->driver.failed)
        return false;
    if (uuid)
        return error_set(rig->driver.error, STATUS_BAD_INPUT, "cannot calibrate: %s is not visible",
                         uuid);
    return error_set(rig->driver.error, STATUS_BAD_INPUT,
                     "cannot calibrate GPU %d: the visible ones are numbered 0 to %d", number,
                     count - 1);
}

bool rig_open(struct rig *rig, int number, const char *uuid, struct calibration *calibration,
              struct error *error) {
    *rig = (struct rig){0};
    struct driver *driver = &rig->driver;
    if (!driver_load(driver, error) || !choose_device(rig, number, uuid, &calibration->device))
        return false;
    void *context = NULL;
    void *module = NULL;
    DRIVER(driver, cuDriverGetVersion, &calibration->driver_version);
    DRIVER(driver, cuDevicePrimaryCtxRetain, &context, calibration->device.id);
    DRIVER(driver, cuCtxSetCurrent, context);
    DRIVER(driver, cuModuleLoadData, &module, embedded_kernels_ptx);
    DRIVER(driver, cuModuleGetFunction, &rig->empty, module, "empty");
    DRIVER(driver, cuModuleGetFunction, &rig->empty_with_parameters, module,
           "empty_with_parameters");
    DRIVER(driver, cuModuleGetFunction, &rig->spin, module, "spin");
    DRIVER(driver, cuModuleGetFunction, &rig->move, module, "move");
    DRIVER(driver, cuStreamCreate, &rig->stream, 0);
    DRIVER(driver, cuStreamCreate, &rig->other_stream, 0);
    DRIVER(driver, cuEventCreate, &rig->timers[0], 0);
    DRIVER(driver, cuEventCreate, &rig->timers[1], 0);
    DRIVER(driver, cuEventCreate, &rig->event, EVENT_WITHOUT_TIMING);
    DRIVER(driver, cuMemAlloc, &rig->device, RIG_BYTES);
    DRIVER(driver, cuMemHostAlloc, (void **)&rig->pinned, RIG_BYTES, HOST_ALLOC_MAPPED);
    rig->pageable = memset(memory_resize(NULL, RIG_BYTES), 1, RIG_BYTES);
    return !driver->failed;
}

static void launch(struct rig *rig, void *kernel, int64_t blocks, void *stream, void **parameters) {
    DRIVER(&rig->driver, cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, MOVE_THREADS, 1, 1, 0,
           stream, parameters, NULL);
}

static void move(struct rig *rig, uint64_t dst, uint64_t src, int64_t size_bytes) {
    launch(rig, rig->move, size_bytes / 4 / MOVE_THREADS, rig->stream, (void *[]){&dst, &src});
}

void rig_spin(struct rig *rig, void *stream, uint64_t duration_ns) {
    launch(rig, rig->spin, 1, stream, (void *[]){&duration_ns});
}

void rig_wait(struct rig *rig, void *stream) {
    DRIVER(&rig->driver, cuStreamSynchronize, stream);
}

static void build_graph(struct rig *rig, int64_t nodes, bool mixed) {
    void *graph = NULL;
    DRIVER(&rig->driver, cuStreamBeginCapture, rig->stream, 0);
    for (int64_t node = 0; node < nodes; node++) {
        if (mixed && node % 2 == 0)
            rig_issue(rig, SUBJECT_UP_PINNED_ASYNC, SMALL_NODE_BYTES);
        else
            rig_issue(rig, SUBJECT_KERNEL, 0);
    }
    DRIVER(&rig->driver, cuStreamEndCapture, rig->stream, &graph);
    DRIVER(&rig->driver, cuGraphInstantiateWithFlags, &rig->graph, graph, 0);
}

void *rig_prepare(struct rig *rig, enum subject subject, int64_t size) {
    if (subject == SUBJECT_GRAPH || subject == SUBJECT_GRAPH_MIXED)
        build_graph(rig, size, subject == SUBJECT_GRAPH_MIXED);
    bool blocking = subject == SUBJECT_UP_PAGEABLE || subject == SUBJECT_UP_PINNED ||
                    subject == SUBJECT_DOWN_PAGEABLE || subject == SUBJECT_DOWN_PINNED;
    return blocking ? NULL : rig->stream;
}

// The device's rows are padded as cudaMallocPitch pads them, and then some; the host's are packed.
static void copy_rows(struct rig *rig, size_t width_bytes, bool up) {
    struct driver_copy_side host = {
        .memory_type = DRIVER_HOST_MEMORY, .host = rig->pinned, .pitch = width_bytes};
    struct driver_copy_side device = {.memory_type = DRIVER_DEVICE_MEMORY,
                                      .device = rig->device,
                                      .pitch = (width_bytes / 512 + 1) * 512};
    struct driver_copy_2d copy = {up ? host : device, up ? device : host, width_bytes,
                                  CALIBRATION_ROWS};
    DRIVER(&rig->driver, cuMemcpy2DAsync, &copy, rig->stream);
}

static void issue_copy(struct rig *rig, enum subject subject, size_t size_bytes) {
    struct driver *driver = &rig->driver;
    bool pageable = subject == SUBJECT_UP_PAGEABLE || subject == SUBJECT_UP_PAGEABLE_ASYNC ||
                    subject == SUBJECT_DOWN_PAGEABLE || subject == SUBJECT_DOWN_PAGEABLE_ASYNC;
    char *host = pageable ? rig->pageable : rig->pinned;
    if (subject == SUBJECT_UP_PAGEABLE || subject == SUBJECT_UP_PINNED)
        DRIVER(driver, cuMemcpyHtoD, rig->device, host, size_bytes);
    else if (subject == SUBJECT_DOWN_PAGEABLE || subject == SUBJECT_DOWN_PINNED)
        DRIVER(driver, cuMemcpyDtoH, host, rig->device, size_bytes);
    else if (subject == SUBJECT_UP_PAGEABLE_ASYNC || subject == SUBJECT_UP_PINNED_ASYNC)
        DRIVER(driver, cuMemcpyHtoDAsync, rig->device, host, size_bytes, rig->stream);
    else
        DRIVER(driver, cuMemcpyDtoHAsync, host, rig->device, size_bytes, rig->stream);
}

void rig_issue(struct rig *rig, enum subject subject, int64_t size) {
    struct driver *driver = &rig->driver;
    size_t size_bytes = (size_t)size;
    uint64_t upper_half = rig->device + RIG_BYTES / 2;
    uint64_t allocation = 0;
    switch (subject) {
    case SUBJECT_ON_DEVICE:
        DRIVER(driver, cuMemcpyDtoDAsync, rig->device, upper_half, size_bytes, rig->stream);
        break;
    case SUBJECT_MEMSET:
        DRIVER(driver, cuMemsetD8Async, rig->device, 0, size_bytes, rig->stream);
        break;
    case SUBJECT_UP_ROWS:
    case SUBJECT_DOWN_ROWS:
        copy_rows(rig, size_bytes, subject == SUBJECT_UP_ROWS);
        break;
    case SUBJECT_KERNEL:
        launch(rig, size ? rig->empty_with_parameters : rig->empty, 1, rig->stream,
               (void *[]){rig->pageable});
        break;
    case SUBJECT_DEVICE_WRITE:
        move(rig, rig->device, upper_half, size);
        break;
    case SUBJECT_MAPPED_WRITE:
        move(rig, (uintptr_t)rig->pinned, upper_half, size);
        break;
    case SUBJECT_GRAPH:
    case SUBJECT_GRAPH_MIXED:
        DRIVER(driver, cuGraphLaunch, rig->graph, rig->stream);
        break;
    case SUBJECT_WAIT:
        rig_wait(rig, rig->stream);
        break;
    case SUBJECT_EVENT:
        DRIVER(driver, cuEventRecord, rig->event, rig->stream);
        break;
    case SUBJECT_ALLOCATE:
        DRIVER(driver, cuMemAlloc, &allocation, size_bytes);
        DRIVER(driver, cuMemFree, allocation);
        break;
    case SUBJECT_REGISTER:
        DRIVER(driver, cuMemHostRegister, rig->pageable, size_bytes, 0);
        DRIVER(driver, cuMemHostUnregister, rig->pageable);
        break;
    case SUBJECT_HOST_COPY:
        memcpy(rig->pinned, rig->pageable, size_bytes);
        break;
    default:
        issue_copy(rig, subject, size_bytes);
    }
}
