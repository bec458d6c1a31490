// Producers send to a dispatcher, which forwards to a receiver: our queue against a locked one.
#include "queue_work.hpp"

namespace {

using M = Message<100>;

struct Setting {
    std::uint32_t capacity = 1024;
    std::uint32_t producers = 1;
    std::uint32_t cores = 2;
};

/// The dispatcher and the receiver have the first core, and the producers share out the others.
template <class Queue> Repetition dispatch(Setting setting) {
    const std::uint32_t each = setting.capacity == 1 ? 1000 : 10000;
    const std::uint32_t count = each * setting.producers;
    Queue inbox(Shape{setting.capacity, setting.producers, 1});
    Queue outbox(Shape{setting.capacity, 1, 1});
    Repetition result;
    std::atomic<std::uint64_t> sum{0};
    std::vector<Part> parts = {
        {0, [&] { echo<Queue, M>(inbox, outbox, count); }},
        {0, [&] { result.samples = receive_many<Queue, M>(outbox, count, sum); }}};
    for (std::uint32_t i = 0; i < setting.producers; i++) {
        const std::size_t core = setting.cores == 1 ? 0 : 1 + i % (setting.cores - 1);
        parts.push_back({core, [&, i] { send_many<Queue, M>(inbox, i, each); }});
    }
    result.time = run_together(parts) / count;
    require(sum == sum_sent(setting.producers, each), "a message was lost or repeated");
    return result;
}

void row(const std::string &what, std::uint32_t value, Setting setting) {
    const std::string name = "dispatch_" + what + "_" + std::to_string(value);
    if (!wanted({name})) {
        return;
    }
    const std::vector<Figures> figures =
        race({{"ours", [=] { return dispatch<Ours<M, true>>(setting); }},
              {"mutex ring", [=] { return dispatch<MutexRing<M>>(setting); }, false}},
             0.5);
    report(name, "for many, blocking push and pop", figures[0], figures[1], true);
}

const Rows rows("queues 3", [] {
    for (const std::uint32_t capacity : {1, 32, 64, 128, 512, 1024}) {
        row("capacity", capacity, {capacity, 1, 2});
    }
    for (std::uint32_t producers = 1; producers <= 3; producers++) {
        row("producers", producers, {1024, producers, 2});
    }
    for (std::uint32_t cores = 1; cores <= 4 && cores <= cpu_count(); cores++) {
        row("cores", cores, {1024, 4, cores});
    }
});

} // namespace
