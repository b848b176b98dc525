// Pageable buffers are pinned, once each, so that their copies are no longer staged.
#include "analyzer/fixes/fix.h"
#include "analyzer/fixes/hazards.h"

#include <math.h>

static double pinning_ns(const struct rewrite *rewrite) {
    double total_ns = 0;
    FOR_EACH (range, rewrite->pinned)
        total_ns += calibration_at(rewrite->prices->calibration, SUBJECT_REGISTER, MEASURE_CALL,
                                   (int64_t)((range->end - range->start) & INT64_MAX));
    return total_ns;
}

static void apply(struct rewrite *rewrite) {
    if (rewrite->once_ns == 0)
        rewrite->once_ns = pinning_ns(rewrite);
    struct step **copies = NULL;
    FOR_EACH_STEP (copy, rewrite->script) {
        if (!(step_is_upload(copy) || step_is_download(copy)) || copy->memory != MEMORY_PAGEABLE)
            continue;
        // Pinning a buffer changes its copies at other lines too.
        if (!rewrite_wants(rewrite, &copy, 1) &&
            !address_set_holds(rewrite->pinned, step_host_range(copy)))
            continue;
        rewrite_note(rewrite, &copy, 1, NULL);
        float strided_ns = copy->strided ? copy->cost.device_ns : 0;
        copy->memory = MEMORY_PINNED;
        rewrite_price(rewrite, copy);
        // What rows cost is for `flatten` to save.
        copy->cost.device_ns = fmaxf(
            copy->cost.device_ns,
            fminf(strided_ns, copy->cost.device_ns + (float)rewrite_stride_ns(rewrite, copy)));
        arrput(copies, copy);
    }
    FOR_EACH (copy, copies)
        hazard_guard_buffer(rewrite, *copy);
    arrfree(copies);
}

static const char *describe(struct arena *arena, struct tally tally, enum direction direction) {
    (void)arena, (void)direction;
    return tally.waiting_steps > 0 ? "pin the host memory, once, and wait for each Async copy "
                                     "before using its buffer again"
                                   : "pin the host memory, once";
}

const struct fix fix_pin = {
    .name = "pin",
    .apply = apply,
    .describe = describe,
    .how = {[DIALECT_RUNTIME] = "cudaMallocHost or cudaHostRegister",
            [DIALECT_DRIVER] = "cuMemAllocHost or cuMemHostRegister",
            [DIALECT_PYTORCH] =
                "tensor.pin_memory() before the loop, or DataLoader(pin_memory=True)",
            [DIALECT_CUPY] = "cupyx.empty_pinned",
            [DIALECT_OPENACC] = "cudaHostRegister on the array, or nvc's -gpu=pinned"},
    .condition =
        "the buffer is kept from pass to pass, and not changed while an Async copy reads it",
};
