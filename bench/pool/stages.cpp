// One stage of busy items on two threads: the main rows, and the sweep over counts and lengths.
#include "teams.hpp"

#include <atomic>
#include <memory>
#include <numeric>
#include <pthreadpool.h>
#include <random>
#include <tbb/parallel_for.h>
#include <thread>

namespace {

constexpr hm_time microsecond = 1000;

/// Items that count their runs, each on a cache line of its own.
class Items {
  public:
    explicit Items(const std::vector<hm_time> &times) : items(times.size()) {
        for (std::size_t i = 0; i < times.size(); i++) {
            items[i].time = times[i];
        }
    }

    [[nodiscard]] std::uint32_t count() const {
        return static_cast<std::uint32_t>(items.size());
    }

    void run(std::size_t item) {
        items[item].runs++;
        if (items[item].time > 0) {
            busy_for(items[item].time);
        }
    }

    /// Times a cycle, and checks that it ran each item once.
    Repetition time(const Cycle &cycle) {
        std::uint64_t cycles = 0;
        const unsigned block = count() == 2 ? 20 : 1;
        Repetition got = time_cycles(
            [&] {
                cycle();
                cycles++;
            },
            block);
        for (const Item &item : items) {
            require(item.runs == cycles, "an item did not run once in each cycle");
        }
        return got;
    }

  private:
    struct alignas(128) Item {
        hm_time time = 0;
        std::uint64_t runs = 0;
    };
    std::vector<Item> items;
};

template <std::uint32_t threads, hm_sharing sharing> Repetition ours(Items &items) {
    hm_pool_spec spec = {};
    spec.threads = threads;
    const Pool pool(spec);
    alignas(128) hm_stage stage = {};
    stage.item = [](hm_worker *, std::uint32_t item, void *all) {
        static_cast<Items *>(all)->run(item);
    };
    stage.context = &items;
    stage.items = items.count();
    stage.sharing = sharing;
    return items.time([&] { hm_pool_run(pool.get(), &stage, 1); });
}

Repetition libgomp_static(Items &items) {
    start_openmp();
    return items.time([&] {
#pragma omp parallel for num_threads(2) schedule(static)
        for (std::uint32_t i = 0; i < items.count(); i++) {
            items.run(i);
        }
    });
}

Repetition libgomp_dynamic(Items &items) {
    start_openmp();
    return items.time([&] {
#pragma omp parallel for num_threads(2) schedule(dynamic)
        for (std::uint32_t i = 0; i < items.count(); i++) {
            items.run(i);
        }
    });
}

Repetition pthreadpool(Items &items) {
    pthreadpool_t pool = nullptr;
    start_on_second_cpu([&] { pool = pthreadpool_create(2); });
    const auto run = [](void *all, std::size_t item) { static_cast<Items *>(all)->run(item); };
    Repetition got =
        items.time([&] { pthreadpool_parallelize_1d(pool, run, &items, items.count(), 0); });
    pthreadpool_destroy(pool);
    return got;
}

template <class Partitioner> Repetition onetbb(Items &items) {
    const auto run = [&](std::uint32_t item) { items.run(item); };
    return in_arena([&] {
        return items.time([&] { tbb::parallel_for(0U, items.count(), run, Partitioner()); });
    });
}

/// oneTBB's caller would run two empty items itself, so the first waits until the second has run.
Repetition onetbb_on_both(Items &items) {
    alignas(128) std::atomic<bool> second_ran{false};
    const auto run = [&](std::uint32_t item) {
        items.run(item);
        if (item == 1) {
            second_ran.store(true, std::memory_order_relaxed);
            return;
        }
        while (!second_ran.load(std::memory_order_relaxed)) {
        }
        second_ran.store(false, std::memory_order_relaxed);
    };
    return in_arena([&] {
        return items.time([&] { tbb::parallel_for(0U, 2U, run, tbb::static_partitioner()); });
    });
}

/// The floor: each thread runs its half, and one word goes back and forth.
Repetition spin_barrier(Items &items) {
    enum Turn { callers, workers, over };
    struct alignas(128) {
        std::atomic<Turn> turn{callers};
    } shared;
    const auto run_half = [&items](std::uint32_t half) {
        for (std::uint32_t i = 0; i < items.count() / 2; i++) {
            items.run(half * items.count() / 2 + i);
        }
    };
    std::thread worker([&shared, run_half] {
        pin(1);
        for (Turn turn; (turn = shared.turn.load(std::memory_order_acquire)) != over;) {
            if (turn == workers) {
                run_half(1);
                shared.turn.store(callers, std::memory_order_release);
            }
        }
    });
    // It starts on this CPU, and needs it to get away.
    hm_sleep_until(hm_now() + 100 * microsecond);
    Repetition got = items.time([&] {
        shared.turn.store(workers, std::memory_order_release);
        run_half(0);
        while (shared.turn.load(std::memory_order_acquire) != callers) {
        }
    });
    shared.turn = over;
    worker.join();
    return got;
}

using Ways = std::vector<std::pair<std::string, Repetition (*)(Items &)>>;

/// Races `ways` and the peers that every row has.
std::vector<Figures> race_on(const std::vector<hm_time> &times, Ways ways, double seconds) {
    ways.insert(ways.end(), {{"libgomp_static", libgomp_static},
                             {"libgomp_dynamic", libgomp_dynamic},
                             {"pthreadpool", pthreadpool}});
    std::vector<Contender> contenders;
    for (const auto &way : ways) {
        contenders.push_back(contender(way.first, [&times, run = way.second] {
            alignas(128) Items items(times);
            return run(items);
        }));
    }
    return race(contenders, seconds);
}

Figures best_peer(const std::vector<Figures> &figures) {
    return best_of(figures, {"libgomp", "pthreadpool", "onetbb"});
}

void compare(const std::string &name, const std::vector<hm_time> &times, const Ways &ways) {
    if (wanted({name})) {
        const std::vector<Figures> figures = race_on(times, ways, 3);
        const Figures best = best_of(figures, {"static", "dynamic"});
        report(name, best.name, best, best_peer(figures), false, medians(figures));
    }
}

const Rows main_rows("1 stages", [] {
    // With dynamic sharing our caller, too, would run both empty items.
    compare("empty_stage", {0, 0},
            {{"static", ours<2, HM_STATIC>},
             {"spin_barrier", spin_barrier},
             {"onetbb", onetbb_on_both}});
    const Ways ways = {{"static", ours<2, HM_STATIC>},
                       {"dynamic", ours<2, HM_DYNAMIC>},
                       {"spin_barrier", spin_barrier},
                       {"onetbb_auto", onetbb<tbb::auto_partitioner>},
                       {"onetbb_simple", onetbb<tbb::simple_partitioner>},
                       {"onetbb_static", onetbb<tbb::static_partitioner>}};
    compare("items_96x2us", std::vector<hm_time>(96, 2 * microsecond), ways);
    std::vector<hm_time> uneven(96);
    std::minstd_rand random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the same items in every run.
    for (hm_time &time : uneven) {
        time = static_cast<hm_time>(1 + random() % 50) * microsecond;
    }
    compare("uneven_items", uneven, ways);
});

const Rows sweep("5 sweep", [] {
    for (const std::size_t count : {6, 12, 24, 48, 96}) {
        for (const hm_time length : {2, 4, 10, 20, 50, 100, 200}) {
            const auto name =
                "sweep_" + std::to_string(count) + "x" + std::to_string(length) + "us";
            if (!wanted({name})) {
                continue;
            }
            const std::vector<hm_time> times(count, length * microsecond);
            const std::vector<Figures> figures =
                race_on(times,
                        {{"dynamic", ours<2, HM_DYNAMIC>},
                         {"alone", ours<1, HM_DYNAMIC>},
                         {"onetbb_auto", onetbb<tbb::auto_partitioner>}},
                        0.25);
            const double work = std::accumulate(times.begin(), times.end(), 0.0);
            const double two = figures[0].median;
            const double one = figures[1].median;
            report(name, "dynamic", figures[0], best_peer(figures), false,
                   {{"overhead", two - work / 2},
                    {"overhead_alone", one - work},
                    {"scale_percent", 100 * two / one}});
        }
    }
});

} // namespace
