// Nested forks. Every contender has the same cut-off, and the same plain recursion below it.
#include "teams.hpp"

#include <tbb/parallel_invoke.h>

namespace {

[[gnu::noinline]] std::uint64_t plain(unsigned n) { // NOLINT(misc-no-recursion)
    return n < 2 ? n : plain(n - 1) + plain(n - 2);
}

struct Term {
    unsigned n;
    std::uint64_t value;
};

void ours(hm_worker *worker, void *argument) {
    Term &term = *static_cast<Term *>(argument);
    if (term.n < 2 || hm_fork_is_cut_off(worker)) {
        term.value = plain(term.n);
        return;
    }
    Term first = {term.n - 1, 0};
    Term second = {term.n - 2, 0};
    hm_fork_join(worker, ours, &first, &second);
    term.value = first.value + second.value;
}

std::uint64_t openmp(unsigned n, unsigned depth) { // NOLINT(misc-no-recursion)
    if (n < 2 || depth == 0) {
        return plain(n);
    }
    std::uint64_t second = 0;
#pragma omp task shared(second)
    second = openmp(n - 2, depth - 1);
    const std::uint64_t first = openmp(n - 1, depth - 1);
#pragma omp taskwait
    return first + second;
}

std::uint64_t onetbb(unsigned n, unsigned depth) {
    if (n < 2 || depth == 0) {
        return plain(n);
    }
    std::uint64_t first = 0;
    std::uint64_t second = 0;
    tbb::parallel_invoke([&] { second = onetbb(n - 2, depth - 1); },
                         [&] { first = onetbb(n - 1, depth - 1); });
    return first + second;
}

void compare(const std::string &name, unsigned n, unsigned depth) {
    if (!wanted({name})) {
        return;
    }
    const std::uint64_t expected = plain(n);
    const auto time = [&](const std::function<std::uint64_t()> &compute) {
        return time_cycles([&] { require(compute() == expected, "a Fibonacci number is wrong"); });
    };
    const auto on_our_pool = [&] {
        hm_pool_spec spec = {};
        spec.fork_depth = depth;
        const Pool pool(spec);
        Term term = {n, 0};
        hm_stage stage = {};
        stage.item = [](hm_worker *worker, std::uint32_t, void *root) { ours(worker, root); };
        stage.context = &term;
        stage.items = 1;
        stage.forks = true;
        return time([&] {
            term.value = 0;
            hm_pool_run(pool.get(), &stage, 1);
            return term.value;
        });
    };
    const auto on_openmp = [&] {
        start_openmp();
        return time([&] {
            std::uint64_t value = 0;
#pragma omp parallel num_threads(2)
#pragma omp single nowait
            value = openmp(n, depth);
            return value;
        });
    };
    const auto on_onetbb = [&] {
        return in_arena([&] { return time([&] { return onetbb(n, depth); }); });
    };
    const volatile unsigned unknown = n;
    const std::vector<Figures> figures =
        race({contender("ours", on_our_pool), contender("libgomp", on_openmp),
              contender("onetbb", on_onetbb),
              contender("one_thread", [&] { return time([&] { return plain(unknown); }); })},
             1.5);
    report(name, "cut-off " + std::to_string(depth), figures[0],
           best_of(figures, {"libgomp", "onetbb"}), false,
           medians({figures.begin() + 1, figures.end()}));
}

const Rows rows("3 fibonacci", [] {
    compare("fibonacci_30", 30, 8);
    compare("fibonacci_20_uncut", 20, 20);
});

} // namespace
