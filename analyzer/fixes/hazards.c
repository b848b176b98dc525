#include "analyzer/fixes/hazards.h"

enum {
    // No processor reads memory faster, so in less time the host has not looked at a download.
    HOST_BYTES_PER_NS = 100,
    // Below this, that time is too short to tell anything.
    TELLING_BYTES = 1 << 20,
    // A number or two, such as a loss, does not make an upload a thousand times its size.
    SCALAR_BYTES = 16,
    SCALAR_TO_UPLOAD = 1000,
    // After this many calls a copy has ended, and waiting for it costs next to nothing.
    REUSE_REACH = 32,
};

static bool share_host_memory(const struct step *a, const struct step *b) {
    struct address_range range = step_host_range(a);
    return range.start && address_ranges_overlap(range, step_host_range(b));
}

const char *hazard_round_trip(const struct step *download, const struct step *upload) {
    return share_host_memory(download, upload)
               ? "each upload sends what the download before it brought"
               : NULL;
}

static bool had_time_to_read(const struct script *script, const struct step *download,
                             const struct step *upload) {
    double left_ns = (double)download->size_bytes / HOST_BYTES_PER_NS;
    for (const struct step *step = download; step != upload && left_ns > 0;) {
        step = &script->steps[step->next];
        left_ns -= step->woken_by != NONE ? left_ns : step->host_ns;
    }
    return left_ns <= 0;
}

const char *hazard_feedback(const struct script *script, const struct step *download,
                            const struct step *upload, const struct step *earlier) {
    if (hazard_round_trip(download, upload))
        return hazard_round_trip(download, upload);
    if (earlier && earlier->src != upload->src)
        return NULL;
    if (download->size_bytes <= SCALAR_BYTES &&
        upload->size_bytes >= SCALAR_TO_UPLOAD * download->size_bytes)
        return NULL;
    if (download->size_bytes >= TELLING_BYTES && !had_time_to_read(script, download, upload))
        return NULL;
    return "an upload follows each download, so the host may need the result first";
}

const char *hazard_handoff(const struct script *script, const struct step *step) {
    const struct step *after = step + 1;
    if (after < script->steps + arrlen(script->steps) && after->woken_by != NONE &&
        after != &script->steps[script->first_steps[after->thread]])
        return "another thread goes on after each wait, and may need the result";
    return NULL;
}

// The next copy of the same host memory to or from that GPU, if the thread gets there unheld.
static struct step *next_use(const struct script *script, const struct step *copy) {
    struct step *step = script_next(script, copy);
    for (int i = 0; step && i < REUSE_REACH; i++, step = script_next(script, step)) {
        if (step_is_copy(step) && step->direction == copy->direction &&
            step->device == copy->device && share_host_memory(copy, step))
            return step;
        if (step_is_wait(step) || step->blocking != BLOCKS_NOT || step->collects)
            break;
    }
    return NULL;
}

void hazard_guard_buffer(struct rewrite *rewrite, const struct step *copy) {
    struct script *script = rewrite->script;
    // PyTorch's allocator hands pinned memory out again only when its copies have ended.
    if (copy->memory == MEMORY_PAGEABLE || copy->blocking != BLOCKS_NOT ||
        rewrite->model->sites[copy->site].dialect == DIALECT_PYTORCH)
        return;
    struct step *again = next_use(script, copy);
    if (!again)
        return;
    // The host fills an upload's buffer before its next copy, and reads a download's right away.
    struct step *held = step_is_upload(copy) ? again : &script->steps[copy->next];
    held->awaits = (uint32_t)(copy - script->steps);
    const struct calibration *calibration = rewrite->prices->calibration;
    held->host_ns += (float)(calibration_at(calibration, SUBJECT_EVENT, MEASURE_CALL, 0) +
                             calibration_at(calibration, SUBJECT_WAIT, MEASURE_CALL, 0));
    rewrite_note_wait(rewrite, copy);
}
