#include "analyzer/calibration/store.h"
#include "tests/unit/timeline.h"
#include "tests/unit/unit.h"

enum { SIZE_BYTES = 60000000 };

// The pinned rate that is assumed for a trace of one large upload, in bytes a nanosecond.
static double assumed_rate(int compute_capability, enum memory memory, int64_t duration_ns) {
    struct timeline t = {0};
    CALL(&t, "cudaMemcpy", 0, duration_ns + 9000, .direction = DIRECTION_H2D, .memory = memory,
         .size_bytes = SIZE_BYTES, .op = {5000, duration_ns + 5000});
    trace_write_device(timeline_writer(&t),
                       &(struct trace_device){.compute_capability = compute_capability});
    static struct calibration calibration;
    calibration_for_trace(&calibration, timeline_load(&t));
    timeline_release(&t);
    return calibration_bandwidth(&calibration, DIRECTION_H2D, MEMORY_PINNED, 256 << 20);
}

TEST(pinned_copies_show_the_links_rate) {
    assert_float_equal(assumed_rate(90, MEMORY_PINNED, 10000000), 6, 0.01);
}

TEST(pageable_copies_leave_it_to_the_generation) {
    assert_float_equal(assumed_rate(75, MEMORY_PAGEABLE, 10000000), 12, 0.01);
    assert_float_equal(assumed_rate(86, MEMORY_PAGEABLE, 10000000), 24, 0.01);
    assert_true(assumed_rate(90, MEMORY_PAGEABLE, 10000000) > 40);
}

TEST(no_link_is_slower_than_a_copy_that_crossed_it) {
    assert_float_equal(assumed_rate(75, MEMORY_PAGEABLE, 4000000), 15, 0.01);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pinned_copies_show_the_links_rate),
        cmocka_unit_test(pageable_copies_leave_it_to_the_generation),
        cmocka_unit_test(no_link_is_slower_than_a_copy_that_crossed_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
