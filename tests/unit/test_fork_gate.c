#include "preload/fork_gate.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

enum { LINGER_US = 20000 };

static atomic_bool entered, done;

static void *pass_slowly(void *unused) {
    fork_gate_enter();
    entered = true;
    usleep(LINGER_US);
    done = true;
    fork_gate_leave();
    return unused;
}

static pthread_t start_passing(void) {
    pthread_t thread;
    entered = done = false;
    assert_int_equal(pthread_create(&thread, NULL, pass_slowly, NULL), 0);
    return thread;
}

TEST(fork_waits_for_a_thread_inside) {
    pthread_t thread = start_passing();
    while (!entered)
        usleep(1);
    fork_gate_close();
    assert_true(done);
    fork_gate_open();
    pthread_join(thread, NULL);
}

TEST(a_thread_waits_for_fork) {
    fork_gate_close();
    pthread_t thread = start_passing();
    usleep(LINGER_US);
    assert_false(entered);
    fork_gate_open();
    pthread_join(thread, NULL);
    assert_true(done);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fork_waits_for_a_thread_inside),
        cmocka_unit_test(a_thread_waits_for_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
