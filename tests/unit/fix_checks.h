// What the tests of fixes assert about the program `p`. Each check ends that program.
#pragma once

#include "tests/unit/program.h"

enum { PASSES = 100 };

static inline void assert_saves_each_pass(enum fix_id fix, int64_t saving_ns) {
    struct outcome outcome = PREDICT(&p, fix);
    assert_null(outcome.doubt);
    assert_near(outcome.saving_ns, PASSES * saving_ns, 0.03);
    program_release(&p);
}

static inline void assert_changes_nothing(enum fix_id fix) {
    struct outcome outcome = PREDICT(&p, fix);
    assert_int_equal(outcome.calls, 0);
    assert_int_equal(outcome.saving_ns, 0);
    program_release(&p);
}

static inline void assert_doubted(enum fix_id fix, const char *words) {
    assert_says(PREDICT(&p, fix).doubt, words);
    program_release(&p);
}

// It takes 30 µs.
static inline void launch_and_wait(void) {
    KERNEL(&p, 50, 20 * US);
    WAIT(&p, 51);
}
