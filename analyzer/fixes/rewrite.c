#include "analyzer/fixes/rewrite.h"

#include "analyzer/fixes/site_links.h"

#include <math.h>

enum {
    // No processor reads memory faster, so in less time the host has not looked at a download.
    HOST_BYTES_PER_NS = 100,
    // Below this, that time is too short to tell anything.
    TELLING_BYTES = 1 << 20,
    // A number or two, such as a loss, does not make an upload a thousand times its size.
    SCALAR_BYTES = 16,
    SCALAR_TO_UPLOAD = 1000,
    WIDEST_TIMED_ROW_BYTES = 4096,
    // Up to here, a pageable copy costs more for its call than for its staging.
    FIXED_COST_BYTES = 65536,
};

int64_t tally_row_bytes(struct tally tally) {
    return llround(round(tally.steps / tally.groups) * tally.size_bytes / tally.steps);
}

bool rewrite_wants(const struct rewrite *rewrite, struct step *const *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!rewrite->sites || rewrite->sites[steps[i]->site])
            return true;
    return false;
}

void rewrite_note(struct rewrite *rewrite, struct step *const *steps, size_t count,
                  const char *doubt) {
    struct survey *survey = rewrite->survey;
    if (!survey)
        return;
    for (size_t i = 0; i < count; i++) {
        struct tally *tally = &survey->sites[steps[i]->site];
        tally->steps += rewrite->weight;
        tally->groups += rewrite->weight / (double)count;
        tally->size_bytes += rewrite->weight * (double)steps[i]->size_bytes;
        if (doubt) {
            tally->doubted_steps += rewrite->weight;
            tally->doubt = doubt;
        }
        site_links_join(survey->links, steps[0]->site, steps[i]->site);
    }
}

bool rewrite_takes(struct rewrite *rewrite, struct step *step, const char *doubt) {
    if (!rewrite_wants(rewrite, &step, 1))
        return false;
    rewrite_note(rewrite, &step, 1, doubt);
    return true;
}

void rewrite_price(struct rewrite *rewrite, struct step *step) {
    price_step(rewrite->prices, rewrite->script, step);
}

void rewrite_remove_copy(struct rewrite *rewrite, struct step *copy) {
    struct step *wait = script_paired_wait(rewrite->script, copy);
    if (wait)
        step_remove(wait);
    step_remove(copy);
}

struct step *rewrite_next(const struct rewrite *rewrite, const struct step *step) {
    const struct step *wait = step_is_copy(step) ? script_paired_wait(rewrite->script, step) : NULL;
    return script_next(rewrite->script, wait ? wait : step);
}

void rewrite_rows(struct rewrite *rewrite,
                  bool (*continues)(const struct rewrite *, struct step **row,
                                    const struct step *next),
                  void (*visit)(struct rewrite *, struct step **row)) {
    struct step **row = NULL;
    for (uint32_t thread = 0; thread < arrlenu(rewrite->script->first_steps); thread++) {
        struct step *step = script_first(rewrite->script, thread);
        while (step) {
            for (; step && continues(rewrite, row, step); step = rewrite_next(rewrite, step))
                arrput(row, step);
            if (arrlen(row) == 0) {
                step = script_next(rewrite->script, step);
                continue;
            }
            if (rewrite_wants(rewrite, row, arrlenu(row)))
                visit(rewrite, row);
            arrdeln(row, 0, arrlen(row));
        }
    }
    arrfree(row);
}

// Uploads go when the last of them is ready, and downloads come when the first is wanted.
struct step *rewrite_as_one_copy(struct rewrite *rewrite, struct step **row) {
    rewrite_note(rewrite, row, arrlenu(row), NULL);
    struct step *kept = row[0]->direction == DIRECTION_D2H ? row[0] : arrlast(row);
    struct step *wait = script_paired_wait(rewrite->script, arrlast(row));
    bool must_wait = wait && !script_paired_wait(rewrite->script, kept);
    FOR_EACH (copy, row) {
        if (*copy == kept)
            continue;
        kept->size_bytes += (*copy)->size_bytes;
        kept->dst = (*copy)->dst < kept->dst ? (*copy)->dst : kept->dst;
        kept->src = (*copy)->src < kept->src ? (*copy)->src : kept->src;
        if (must_wait && *copy == arrlast(row))
            step_remove(*copy);
        else
            rewrite_remove_copy(rewrite, *copy);
    }
    rewrite_price(rewrite, kept);
    return kept;
}

const char *rewrite_feedback_doubt(const struct rewrite *rewrite, const struct step *download,
                                   const struct step *upload, const struct step *earlier) {
    struct address_range result = address_range_of(download->dst, download->size_bytes);
    if (upload->src &&
        address_ranges_overlap(result, address_range_of(upload->src, upload->size_bytes)))
        return "each upload sends what the download before it brought";
    if (earlier && earlier->src != upload->src)
        return NULL;
    if (download->size_bytes <= SCALAR_BYTES &&
        upload->size_bytes >= SCALAR_TO_UPLOAD * download->size_bytes)
        return NULL;
    const struct call *calls = rewrite->model->calls;
    int64_t pause_ns = calls[upload->call].start_ns - calls[upload->call].recorder_ns -
                       calls[download->call].end_ns;
    if (download->size_bytes >= TELLING_BYTES &&
        pause_ns < download->size_bytes / HOST_BYTES_PER_NS)
        return NULL;
    return "an upload follows each download, so the host may need the result first";
}

double rewrite_stride_ns(const struct rewrite *rewrite, const struct step *copy) {
    const struct calibration *calibration = rewrite->prices->calibration;
    int64_t width_bytes =
        (int64_t)shape_of_call(rewrite->model, &rewrite->model->calls[copy->call])->width_bytes;
    if (width_bytes <= 0 || width_bytes > copy->size_bytes ||
        !(step_is_upload(copy) || step_is_download(copy)))
        return 0;
    int64_t timed_width = min_i64(width_bytes, WIDEST_TIMED_ROW_BYTES);
    double strided_ns =
        calibration_at(calibration, step_is_upload(copy) ? SUBJECT_UP_ROWS : SUBJECT_DOWN_ROWS,
                       MEASURE_TOTAL, timed_width);
    double flat_ns =
        calibration_at(calibration, calibration_copy_subject(copy->direction, MEMORY_PINNED, false),
                       MEASURE_TOTAL, timed_width * CALIBRATION_ROWS);
    return fmax(strided_ns - flat_ns, 0) / CALIBRATION_ROWS * (double)copy->size_bytes /
           (double)width_bytes;
}

void rewrite_make_async(struct rewrite *rewrite, struct step *copy) {
    if (copy->traits & API_ASYNC)
        return;
    struct step before = *copy;
    struct price old = price_of(rewrite->prices, copy);
    copy->traits |= API_ASYNC;
    struct price new = price_of(rewrite->prices, copy);
    copy->changed = true;
    if (old.blocking == new.blocking)
        return;
    // Staging stays as it was traced: its speed depends on the cache, which no calibration shares.
    if (copy->memory == MEMORY_PAGEABLE && copy->size_bytes > FIXED_COST_BYTES) {
        copy->blocking = new.blocking == BLOCKS_NOT ? BLOCKS_NOT : copy->blocking;
        return;
    }
    rewrite_price(rewrite, copy);
    if (copy->memory != MEMORY_PAGEABLE)
        copy->cost.device_ns = before.cost.device_ns;
}

const char *rewrite_verb(enum direction direction) {
    if (direction == DIRECTION_H2D)
        return "send";
    return direction == DIRECTION_D2H ? "fetch" : "move";
}
