// The work pool, with lambdas. pool.h states what a cycle promises.
#ifndef HEMIOLA_POOL_HPP
#define HEMIOLA_POOL_HPP

#include <hemiola/base.hpp>
#include <hemiola/pool.h>
#include <utility>

namespace hemiola {

/// The thread that an item runs on. It is valid until the item returns.
class worker {
  public:
    explicit worker(hm_worker *thread) noexcept : own(thread) {
    }

    /// From 0, which is the pool's caller.
    [[nodiscard]] std::uint32_t number() const noexcept {
        return hm_worker_number(own);
    }

    /// Calls `first(worker)` and `second(worker)`, perhaps at once, and waits for both.
    template <class First, class Second> void fork_join(First first, Second second) const noexcept {
        call one{&first, run<First>};
        call other{&second, run<Second>};
        hm_fork_join(own, dispatch, &one, &other);
    }

    /// Whether fork_join() would only make two calls.
    [[nodiscard]] bool is_cut_off() const noexcept {
        return hm_fork_is_cut_off(own);
    }

  private:
    struct call {
        void *function;
        void (*run)(void *, worker);
    };

    template <class Function> static void run(void *function, worker on) noexcept {
        (*static_cast<Function *>(function))(on);
    }

    static void dispatch(hm_worker *on, void *argument) noexcept {
        const call &which = *static_cast<call *>(argument);
        which.run(which.function, worker(on));
    }

    hm_worker *own;
};

/// Items that may run at the same time. items() and loop() make one, and its calls return a copy.
template <class Function> class stage {
  public:
    stage(const hm_stage &settings, Function work) noexcept
        : own(settings), function(std::move(work)) {
    }

    /// Each worker keeps to its own block of items.
    [[nodiscard]] stage statically() const noexcept {
        return with(&hm_stage::sharing, HM_STATIC);
    }

    /// Idle workers help with fork_join().
    [[nodiscard]] stage with_forks() const noexcept {
        return with(&hm_stage::forks, true);
    }

    /// Each item waits for those before it in a graph from hm_graph_init().
    [[nodiscard]] stage ordered_by(hm_graph *graph) const noexcept {
        return with(&hm_stage::graph, graph);
    }

    /// The longest that an item takes, for pool::bound().
    [[nodiscard]] stage taking(clock::duration time) const noexcept {
        return with(&hm_stage::time, time.count());
    }

    /// For the C functions. It points to this object.
    [[nodiscard]] hm_stage native() const noexcept {
        hm_stage made = own;
        made.context = const_cast<Function *>(&function);
        return made;
    }

  private:
    template <class Field, class Value>
    [[nodiscard]] stage with(Field hm_stage::*field, Value value) const noexcept {
        stage changed = *this;
        changed.own.*field = value;
        return changed;
    }

    hm_stage own;
    Function function;
};

namespace detail {

/// Several threads call the one function, so it is called as const.
template <class Function, class... Numbers>
void call_item(hm_worker *on, void *context, Numbers... numbers) noexcept {
    const Function &function = *static_cast<const Function *>(context);
    if constexpr (std::is_invocable_v<const Function &, worker, Numbers...>) {
        function(worker(on), numbers...);
    } else {
        static_assert(
            std::is_invocable_v<const Function &, Numbers...>,
            "an item takes (item) and a loop takes (from, until), each after a "
            "hemiola::worker if it likes. Threads share the lambda, so it cannot be mutable");
        function(numbers...);
    }
}

} // namespace detail

/// Calls `function(item)` or `function(worker, item)` for each number below `count`.
template <class Function>
[[nodiscard]] stage<Function> items(std::uint32_t count, Function function) noexcept {
    hm_stage settings{};
    settings.item = [](hm_worker *on, std::uint32_t item, void *context) {
        detail::call_item<Function>(on, context, item);
    };
    settings.items = count;
    return {settings, std::move(function)};
}

/// Calls `function(from, until)`, or with a worker first, on even pieces of the numbers below
/// `iterations`. By default there is a piece for each thread.
template <class Function>
[[nodiscard]] stage<Function> loop(std::size_t iterations, Function function,
                                   std::uint32_t pieces = 0) noexcept {
    hm_stage settings{};
    settings.loop = [](hm_worker *on, std::size_t from, std::size_t until, void *context) {
        detail::call_item<Function>(on, context, from, until);
    };
    settings.iterations = iterations;
    settings.items = pieces;
    return {settings, std::move(function)};
}

/// So many pinned threads, with the caller, and their storage. Test it before use.
template <std::uint32_t Threads, std::uint32_t ForkDepth = 0, std::uint32_t TraceEvents = 0>
class pool : detail::pinned, public detail::fallible {
    static_assert(Threads >= 1 && Threads <= HM_MOST_THREADS, "a pool has from 1 to 1024 threads");
    static_assert(ForkDepth <= HM_MOST_FORK_DEPTH, "forks are parallel to a depth of at most 64");
    static_assert((TraceEvents & (TraceEvents - 1)) == 0,
                  "the count of events must be 0 or a power of two");

  public:
    /// The template's arguments replace those of `spec`, and a `stack_bytes` of 0 means 256 KiB.
    explicit pool(hm_pool_spec spec) noexcept {
        spec.threads = Threads;
        spec.fork_depth = ForkDepth;
        spec.trace_events = TraceEvents;
        spec.stack_bytes = spec.stack_bytes > 0 ? spec.stack_bytes : std::size_t{256} * 1024;
        set_status(hm_pool_start(&own, &spec, storage, sizeof storage));
    }

    /// On the allowed CPUs in turn, at normal priority. A thread that waits spins for 50 µs.
    pool() noexcept : pool(usual()) {
    }

    ~pool() {
        if (*this) {
            hm_pool_stop(own);
        }
    }

    /// One cycle: the stages in order.
    template <class... Functions> void run(const stage<Functions> &...stages) noexcept {
        const hm_stage all[] = {stages.native()...};
        hm_pool_run(native(), all, sizeof...(stages));
    }

    template <class Function> void for_each(std::uint32_t count, Function function) noexcept {
        run(items(count, std::move(function)));
    }

    template <class Function> void for_range(std::size_t iterations, Function function) noexcept {
        run(loop(iterations, std::move(function)));
    }

    /// Calls `root(worker)`, while the other threads help with its forks.
    template <class Root> void fork(Root root) noexcept {
        static_assert(ForkDepth > 0, "give the pool a ForkDepth, or every fork runs on one thread");
        run(items(1, [&root](worker on, std::uint32_t) { root(on); }).with_forks());
    }

    /// The longest that a cycle of these stages takes, as hm_pool_bound() gives it.
    template <class... Functions>
    [[nodiscard]] static clock::duration bound(hm_pool_costs costs,
                                               const stage<Functions> &...stages) noexcept {
        const hm_stage all[] = {stages.native()...};
        return clock::duration(hm_pool_bound(all, sizeof...(stages), Threads, costs));
    }

    /// For the C functions. It ends the program if the pool did not start.
    [[nodiscard]] hm_pool *native() noexcept {
        if (!*this) {
            detail::fail("a pool that did not start was used: test it first, and see its status()");
        }
        return own;
    }

  private:
    static hm_pool_spec usual() noexcept {
        hm_pool_spec spec{};
        spec.spin = 50000;
        return spec;
    }

    hm_pool *own = nullptr;
    char storage[HM_POOL_BYTES(Threads, ForkDepth, TraceEvents)];
};

} // namespace hemiola

#endif
