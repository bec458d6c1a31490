// The queues for many producers and consumers.
#include "queue_peers.hpp"
#include "queue_work.hpp"

namespace {

template <class M> struct Field {
    std::uint32_t side;
    std::uint32_t messages;
    std::vector<Contender> contenders;

    /// A slow contender moves only a `part` of the messages.
    template <class Queue>
    void enter(const std::string &name, bool same_guarantee, hm_time pause = 0,
               std::uint32_t part = 1) {
        contenders.push_back({name,
                              [side = side, count = messages / part, pause] {
                                  return stream<Queue, M>(side, count, pause);
                              },
                              same_guarantee});
    }
    /// ConcurrentQueue keeps no order between producers.
    template <Wait How> void enter_lock_free(const std::string &suffix, hm_time pause = 0) {
        enter<Polled<Concurrent<M>, How>>("ConcurrentQueue" + suffix, false, pause);
        enter<Polled<Boost<M, true>, How>>("Boost" + suffix, true, pause, 2);
        enter<Polled<Iceoryx<M>, How>>("iceoryx" + suffix, true, pause, 2);
    }
    template <Wait How> void enter_stallable(const std::string &suffix, hm_time pause = 0) {
        enter<Polled<CkRing<M, true>, How>>("ck_ring" + suffix, false, pause);
        enter<Polled<AtomicQueue<M, true>, How>>("atomic_queue" + suffix, false, pause);
    }
};

std::string mode_for(std::uint32_t side) {
    return "for many, blocking push and pop, " + std::to_string(side) + " + " +
           std::to_string(side) + " threads";
}

/// A CPU for each thread.
template <std::size_t Size> void rows_for(double seconds, std::uint32_t messages) {
    using M = Message<Size>;
    const std::string size = std::to_string(Size);
    const std::vector<std::string> names = {"mpmc_throughput_" + size, "mpmc_vs_any_" + size,
                                            "mpmc_vs_locked_" + size, "mpmc_vs_same_" + size,
                                            "named_mpmc_" + size};
    if (!wanted(names)) {
        return;
    }
    Field<M> field{cpu_count() >= 4 ? 2U : 1U, messages, {}};
    field.template enter<Ours<M, true>>("ours", true);
    field.template enter<Ours<M, true, true>>("ours, named", true);
    field.template enter_lock_free<Wait::spin>("");
    field.template enter_stallable<Wait::spin>("");
    for (const hm_time pause : pauses) {
        field.template enter_lock_free<Wait::stand_back>(backing_off(pause), pause);
        field.template enter_stallable<Wait::stand_back>(backing_off(pause), pause);
    }
    field.template enter<OptimistQueue<M, true>>("atomic_queue, optimist", false);
    field.template enter<MutexRing<M>>("mutex ring", false, 0, 2);
    field.template enter<PosixQueue<M>>("POSIX message queue", false, 0, messages / 1000);
    const std::vector<Figures> all = race(field.contenders, seconds);
    const std::vector<Figures> peers(all.begin() + 2, all.end());
    const std::string mode = mode_for(field.side);
    report(names[0], mode, all[0], best_of(peers, {"ConcurrentQueue", "Boost", "iceoryx"}));
    report(names[1], mode, all[0], best_of(peers, {""}));
    report(names[2], mode, all[0], best_of(peers, {"mutex", "POSIX"}));
    report(names[3], mode, all[0], best_of(peers, {"Boost", "iceoryx"}));
    // No peer survives a participant's death.
    Figures best = best_of(peers, {""});
    best.same_guarantee = false;
    report(names[4], mode, all[1], best);
}

/// Two of each on two CPUs, so that they race at both ends and are preempted in mid-call.
void crowded_row() {
    using M = Message<100>;
    if (!wanted({"mpmc_crowded_100"}) || cpu_count() >= 4) {
        return;
    }
    Field<M> field{2, 30000, {}};
    field.enter<Ours<M, true>>("ours", true);
    field.enter_lock_free<Wait::yield>(", yielding");
    field.enter<MutexRing<M>>("mutex ring", false);
    const std::vector<Figures> all = race(field.contenders, 2);
    report("mpmc_crowded_100", mode_for(2), all[0], best_of({all.begin() + 1, all.end()}, {""}));
}

const Rows rows("queues 2", [] {
    rows_for<100>(3, 16000);
    rows_for<8>(3, 16000);
    rows_for<5000>(2, 4000);
    crowded_row();
});

} // namespace
