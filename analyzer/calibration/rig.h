// A GPU made ready for calibration, and one way to put each subject on it.
#pragma once

#include "analyzer/calibration/calibration.h"
#include "analyzer/calibration/driver.h"

// Well beyond any processor's cache, so that pageable copies show their sustained rate.
#define RIG_BYTES (INT64_C(256) << 20)

struct rig {
    struct driver driver;
    char bus_id[32];
    void *stream, *other_stream;
    void *timers[2], *event;
    void *empty, *empty_with_parameters, *spin, *move;
    void *graph;
    char *pageable, *pinned;
    uint64_t device;
};

// Takes the GPU with this UUID, or with this number if `uuid` is NULL, and describes it in
// `calibration`. A rig lasts as long as its process.
bool rig_open(struct rig *rig, int number, const char *uuid, struct calibration *calibration,
              struct error *error);

// Does what has to precede rig_issue, such as building a graph. Returns the subject's stream.
void *rig_prepare(struct rig *rig, enum subject subject, int64_t size);
void rig_issue(struct rig *rig, enum subject subject, int64_t size);

void rig_spin(struct rig *rig, void *stream, uint64_t duration_ns);
void rig_wait(struct rig *rig, void *stream);
