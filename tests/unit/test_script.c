#include "analyzer/replay/script.h"
#include "tests/unit/program.h"

// Two threads take turns. Each step waits for the two before it, in every way that a step can.
static struct script linked_script(uint32_t count) {
    struct script script = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct step step = {
            .call = i,
            .thread = i % 2,
            .action = API_KERNEL,
            .next = i + 2 < count ? i + 2 : NONE,
            .woken_by = i >= 1 ? i - 1 : NONE,
            .event = i >= 2 ? i - 2 : NONE,
            .awaits = i >= 2 ? i - 2 : NONE,
        };
        arrput(script.steps, step);
        if (i < 2)
            arrput(script.first_steps, i);
    }
    return script;
}

static void a_cut_keeps_the_links_inside_it_and_no_others(void **state) {
    (void)state;
    struct script script = linked_script(20);
    struct script expected = linked_script(5);
    script_cut(&script, 7, 12);
    assert_int_equal(arrlen(script.steps), 5);
    for (ptrdiff_t i = 0; i < arrlen(script.steps) && i < arrlen(expected.steps); i++) {
        assert_int_equal(script.steps[i].call, 7 + i);
        assert_int_equal(script.steps[i].next, expected.steps[i].next);
        assert_int_equal(script.steps[i].woken_by, expected.steps[i].woken_by);
        assert_int_equal(script.steps[i].event, expected.steps[i].event);
        assert_int_equal(script.steps[i].awaits, expected.steps[i].awaits);
    }
    assert_int_equal(script_first(&script, 0)->call, 8);
    assert_int_equal(script_first(&script, 1)->call, 7);
    script_cut(&script, 4, 5);
    assert_null(script_first(&script, 0));
    script_release(&script);
    script_release(&expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_keeps_the_links_inside_it_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
