#include "tests/unit/unit.h"
#include "trace/settings.h"

TEST(durations) {
    static const struct {
        const char *text;
        int64_t ns;
    } cases[] = {
        {"2", 2000000000}, {"1.5s", 1500000000},    {"500MS", 500000000},  {" 3 us ", 3000},
        {"3µs", 3000},     {".25min", 15000000000}, {"1H", 3600000000000}, {"0", 0},
        {"0.1", 100000000}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t duration_ns = -1;
        assert_true(parse_duration(cases[i].text, &duration_ns));
        assert_int_equal(duration_ns, cases[i].ns);
    }
}

TEST(sizes) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {{"4096", 4096},   {"64k", 65536},    {"64KiB", 65536},
                 {"64 KB", 65536}, {"1.5m", 1572864}, {"2G", 2147483648}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t size_bytes = 0;
        assert_true(parse_size(cases[i].text, &size_bytes));
        assert_int_equal(size_bytes, cases[i].bytes);
    }
}

TEST(what_is_no_quantity_is_refused) {
    static const char *const texts[] = {"",
                                        ".",
                                        "m",
                                        "-1",
                                        "1,5",
                                        "1.2.3",
                                        "1e3",
                                        "0x10",
                                        "nan",
                                        "5 m m",
                                        "99999999999999999999999"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        int64_t duration_ns = 7;
        uint64_t size_bytes = 7;
        assert_false(parse_duration(texts[i], &duration_ns));
        assert_false(parse_size(texts[i], &size_bytes));
        assert_int_equal(duration_ns + (int64_t)size_bytes, 14);
    }
}

TEST(switches) {
    bool on = false;
    assert_true(parse_switch("Yes", &on) && on);
    assert_true(parse_switch("OFF", &on) && !on);
    assert_false(parse_switch("only", &on));
}

TEST(a_range_name_keeps_its_case) {
    enum capture_trigger trigger = CAPTURE_ALWAYS;
    const char *name = NULL;
    assert_true(parse_capture("NVTX:Step: 1", &trigger, &name));
    assert_int_equal(trigger, CAPTURE_RANGE);
    assert_string_equal(name, "Step: 1");
    assert_true(parse_capture("Profiler", &trigger, &name));
    assert_int_equal(trigger, CAPTURE_PROFILER);
    assert_string_equal(setting_check(&setting_table[SETTING_CAPTURE], "nvtx:"),
                        "profiler or nvtx:NAME");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations),
        cmocka_unit_test(sizes),
        cmocka_unit_test(what_is_no_quantity_is_refused),
        cmocka_unit_test(switches),
        cmocka_unit_test(a_range_name_keeps_its_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
