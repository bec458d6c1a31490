#include "teams.hpp"

#include <algorithm>
#include <atomic>
#include <omp.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

namespace {

constexpr hm_time warm_up = 1000000;
constexpr hm_time repetition = 2000000;

class Pinner : public tbb::task_scheduler_observer {
  public:
    explicit Pinner(tbb::task_arena &arena) : task_scheduler_observer(arena) {
        observe(true);
    }

    ~Pinner() override {
        observe(false);
    }

    void on_scheduler_entry(bool is_worker) override {
        static thread_local bool pinned = false;
        if (is_worker && !pinned) {
            pin(1);
            pinned = true;
        }
    }
};

} // namespace

Repetition time_cycles(const Cycle &cycle, unsigned block, hm_time settling) {
    for (const hm_time warm = hm_now() + warm_up + settling; hm_now() < warm;) {
        cycle();
    }
    Repetition got;
    got.samples.reserve(1U << 14U);
    for (hm_time last = hm_now(), end = last + repetition; last < end;) {
        for (unsigned i = 0; i < block; i++) {
            cycle();
        }
        const hm_time now = hm_now();
        got.samples.push_back(static_cast<double>(now - last) / block);
        last = now;
    }
    std::sort(got.samples.begin(), got.samples.end());
    got.time = got.samples[got.samples.size() / 2];
    return got;
}

Contender contender(const std::string &name, const std::function<Repetition()> &run) {
    return {name, [run] {
                Repetition got;
                run_together({{0, [&] { got = run(); }}});
                return got;
            }};
}

void start_on_second_cpu(const std::function<void()> &start) {
    pin(1);
    start();
    pin(0);
}

Pool::Pool(hm_pool_spec spec) {
    const std::uint32_t cpus[] = {cpu_at(0), cpu_at(1)};
    spec.cpus = cpus;
    spec.threads = spec.threads > 0 ? spec.threads : 2;
    spec.spin = spec.spin > 0 ? spec.spin : HM_NEVER;
    spec.stack_bytes = 1U << 16U;
    storage.resize(hm_pool_size(&spec));
    require(hm_pool_start(&pool, &spec, storage.data(), storage.size()) == HM_OK,
            "the pool did not start");
}

Pool::~Pool() {
    hm_pool_stop(pool);
}

void start_openmp() {
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    {
        pin(static_cast<std::size_t>(omp_get_thread_num()));
        threads++;
    }
    require(threads == 2, "OpenMP did not start two threads");
}

Repetition in_arena(const std::function<Repetition()> &run) {
    tbb::task_arena arena(2);
    const Pinner pinner(arena);
    return arena.execute([&] {
        // Its worker may take longer to join than a repetition lasts, so this waits for it.
        std::atomic<int> present{0};
        const auto meet = [&](int) {
            for (present++; present < 2;) {
                hm_yield();
            }
        };
        tbb::parallel_for(0, 2, meet, tbb::static_partitioner());
        return run();
    });
}

More medians(const std::vector<Figures> &figures) {
    More more;
    for (const Figures &one : figures) {
        more.emplace_back(one.name, one.median);
    }
    return more;
}
