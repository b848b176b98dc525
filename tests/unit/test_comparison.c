#include "analyzer/report/comparison.h"
#include "tests/unit/unit.h"

static struct report before, after;
static struct comparison comparison;

struct sketch {
    const char *id, *function;
    enum direction direction;
    int line;
    int64_t bytes_each, cost_ns, saving_ns;
};

static void add_finding(struct report *report, struct sketch sketch) {
    struct report_finding finding = {
        .id = sketch.id, .rule = "small-transfers", .cost_ns = sketch.cost_ns, .headline = true};
    struct report_site site = {
        .place = {.file = "/src/a.cu", .function = sketch.function, .line = sketch.line},
        .api = "cudaMemcpy",
        .direction = sketch.direction,
        .calls = 100,
        .size_bytes = 100 * sketch.bytes_each};
    struct report_fix fix = {
        .name = "merge", .saving.saving_ns = sketch.saving_ns, .suggested = true};
    arrput(finding.sites, site);
    arrput(finding.fixes, fix);
    arrput(report->findings, finding);
}

#define FINDING(report, ...) add_finding(report, (struct sketch){__VA_ARGS__})

static void expect(int index, enum change change, int line_before, int line_after) {
    if (!comparison.before)
        comparison = comparison_create(&before, &after);
    assert_in_range(index, 0, arrlen(comparison.findings) - 1);
    const struct finding_change *found = &comparison.findings[index];
    assert_string_equal(change_word(found->change), change_word(change));
    assert_int_equal(found->before ? found->before->sites->place.line : 0, line_before);
    assert_int_equal(found->after ? found->after->sites->place.line : 0, line_after);
}

static int clear(void **state) {
    (void)state;
    comparison_release(&comparison);
    report_destroy(&before);
    report_destroy(&after);
    comparison = (struct comparison){0};
    before = after = (struct report){0};
    return 0;
}

TEST(findings_are_followed_when_lines_move_and_ids_change) {
    FINDING(&before, "a", "step", DIRECTION_H2D, 10, 64, 1000, 500);
    FINDING(&before, "b", "step", DIRECTION_D2H, 20, 64, 1000, 500);
    FINDING(&after, "c", "step", DIRECTION_D2H, 10, 64, 1100, 500);
    FINDING(&after, "d", "step", DIRECTION_H2D, 5, 64, 500, 200);
    expect(0, CHANGE_CHANGED, 10, 5);
    expect(1, CHANGE_SAME, 20, 10);
}

TEST(a_finding_that_inherits_an_id_and_a_line_is_still_itself) {
    FINDING(&before, "first", "step", DIRECTION_H2D, 10, 64, 1000, 700);
    FINDING(&before, "second", "step", DIRECTION_H2D, 20, 4096, 1000, 500);
    FINDING(&after, "first", "step", DIRECTION_H2D, 10, 4096, 1000, 500);
    expect(0, CHANGE_GONE, 10, 0);
    expect(1, CHANGE_SAME, 20, 10);
    assert_int_equal(comparison.predicted.saving_ns, 700);
}

TEST(a_finding_in_another_function_is_new) {
    FINDING(&before, "a", "step", DIRECTION_H2D, 10, 64, 1000, 500);
    FINDING(&after, "b", "save", DIRECTION_H2D, 10, 64, 1000, 500);
    expect(0, CHANGE_GONE, 10, 0);
    expect(1, CHANGE_NEW, 0, 10);
}

TEST(when_all_are_gone_the_prediction_is_that_of_all_fixes_together) {
    FINDING(&before, "a", "step", DIRECTION_H2D, 10, 64, 1000, 500);
    FINDING(&before, "b", "step", DIRECTION_D2H, 20, 64, 1000, 400);
    before.together.saving_ns = 600;
    expect(1, CHANGE_GONE, 20, 0);
    assert_int_equal(comparison.predicted.saving_ns, 600);
}

TEST(savings_are_not_added_up) {
    FINDING(&before, "a", "step", DIRECTION_H2D, 10, 64, 1000, 500);
    FINDING(&before, "b", "step", DIRECTION_D2H, 20, 64, 1000, 400);
    FINDING(&before, "c", "save", DIRECTION_D2H, 30, 64, 1000, 300);
    FINDING(&after, "c", "save", DIRECTION_D2H, 30, 64, 1000, 300);
    expect(2, CHANGE_SAME, 30, 30);
    assert_true(comparison.predicted.saving_ns == UNKNOWN);
}

#define CASE(name) cmocka_unit_test_teardown(name, clear)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(findings_are_followed_when_lines_move_and_ids_change),
        CASE(a_finding_that_inherits_an_id_and_a_line_is_still_itself),
        CASE(a_finding_in_another_function_is_new),
        CASE(when_all_are_gone_the_prediction_is_that_of_all_fixes_together),
        CASE(savings_are_not_added_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
