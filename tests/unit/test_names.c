#include "analyzer/base/names.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

static struct arena arena;

TEST(demangles_only_what_is_mangled) {
    assert_string_equal(name_demangle(&arena, "_Z4fluxPKfPf"), "flux(float const*, float*)");
    assert_string_equal(name_demangle(&arena, "f"), "f"); // also the mangled form of float
    assert_string_equal(name_demangle(&arena, "_Znot a name"), "_Znot a name");
}

TEST(leaves_a_name_that_would_fill_the_memory) {
    char name[1024] = "_Z1f1AIiiE";
    for (int i = 0; i < 35; i++) { // each parameter is a pair of the one before it
        char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        snprintf(name + strlen(name), 16, "S_IS%c_S%c_E", previous, previous);
        if (i == 0)
            assert_string_equal(name_demangle(&arena, name),
                                "f(A<int, int>, A<A<int, int>, A<int, int> >)");
    }
    assert_ptr_equal(name_demangle(&arena, name), name);
}

TEST(shortens) {
    static const char *const cases[][2] = {
        {"flux(float const*, float*)", "flux"},
        {"void at::native::fill<float, 4>(int, float*)", "at::native::fill<…>"},
        {"void (anonymous namespace)::scan<(bool)1, (3)>(2)>(int)", "scan<…>"},
        {"std::enable_if<!(x<3), void>::type gemv<int>(A<int>)", "gemv<…>"},
        {"main::{lambda(int)#1}::operator()(int) const", "main::lambda::operator()"},
        {"Grid::step(int) const::{lambda()#2}::operator()() const",
         "Grid::step::lambda::operator()"},
        {"operator<<(Stream&, int)", "operator<<"},
        {"upload[abi:cxx11](int) [clone .cold]", "upload"},
        {"int thrust::THRUST_300001_SM_900_NS::reduce<int*>(int*, int*)", "thrust::reduce<…>"},
        {"void at::native::detail::more_detail::vectorized_elementwise_kernel<4>(int)",
         "more_detail::vectorized_elementwise_kernel<…>"},
        {"_ZN3cub6ReduceI and more than the demangler takes", "cub::Reduce<…>"},
        {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
        {"a name with spaces", "a name with spaces"},
        {"<module>", "<module>"},
        {"train.<locals>.step", "train.<locals>.step"},
        {"(", "("},
        {"cut<off", "cut<…>"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(name_shorten(&arena, cases[i][0]), cases[i][1]);
}

TEST(drops_templates_and_scopes) {
    const char *name = "void grid::Field<float>::fill<4>(int)";
    assert_string_equal(name_scoped(&arena, name), "grid::Field::fill");
    assert_string_equal(name_unqualified(&arena, name), "fill");
    assert_string_equal(name_unqualified(&arena, "a::"), "a::");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(demangles_only_what_is_mangled),
        cmocka_unit_test(leaves_a_name_that_would_fill_the_memory),
        cmocka_unit_test(shortens),
        cmocka_unit_test(drops_templates_and_scopes),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failed;
}
