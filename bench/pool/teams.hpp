// Threads pinned to the first CPUs, in each library's way, and the timing of their cycles.
// Each repetition has threads of its own, so that no contender's spinning meets another's.
#pragma once

#include "../harness/harness.hpp"

#include <hemiola/pool.h>

using Cycle = std::function<void()>;

/// Warms up for a millisecond and `settling`, then runs `cycle` for a few more and times it in
/// blocks of `block`. Every block is a sample, and the repetition's time is their median.
Repetition time_cycles(const Cycle &cycle, unsigned block = 1, hm_time settling = 0);

/// A contender whose `run` gets a new thread on the first CPU.
Contender contender(const std::string &name, const std::function<Repetition()> &run);

/// Calls `start` on the second CPU, so that the threads that it starts stay there.
void start_on_second_cpu(const std::function<void()> &start);

/// Our pool. Unless `spec` says otherwise it has two threads, which spin.
class Pool {
  public:
    explicit Pool(hm_pool_spec spec = {});
    Pool(const Pool &) = delete;
    Pool &operator=(const Pool &) = delete;
    ~Pool();

    [[nodiscard]] hm_pool *get() const {
        return pool;
    }

  private:
    std::vector<char> storage;
    hm_pool *pool = nullptr;
};

/// Starts and pins the calling thread's OpenMP team. It ends with that thread.
void start_openmp();

/// Calls `run` in a oneTBB arena of two pinned threads.
Repetition in_arena(const std::function<Repetition()> &run);

/// Keeps the calling thread busy for this long.
inline void busy_for(hm_time time) {
    for (const hm_time end = hm_now() + time; hm_now() < end;) {
    }
}

/// The medians of these contenders, as further keys of a row.
More medians(const std::vector<Figures> &figures);
