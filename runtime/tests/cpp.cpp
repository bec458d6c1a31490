// The C++ headers. This is built without exceptions and RTTI, and any `new` fails the test.
#include "harness.h"

#include <csignal>
#include <hemiola/hemiola.hpp>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace std::chrono_literals;

void *operator new(std::size_t) { // NOLINT(cert-dcl54-cpp,misc-new-delete-overloads)
    fail(__FILE__, __LINE__, "nothing allocates");
}

namespace robot {

/// It has no default constructor.
class Pose {
  public:
    explicit Pose(std::uint32_t number) : first(number), last(~number) {
    }

    [[nodiscard]] std::uint32_t number() const {
        CHECK(last == ~first);
        return first;
    }

  private:
    std::uint32_t first;
    std::uint32_t last;
};

} // namespace robot

namespace {

using robot::Pose;
constexpr std::uint32_t many = 20000;

template <class Other, class Own> void together(Other other, Own own) {
    pthread_t thread;
    const auto start = [](void *function) -> void * {
        (*static_cast<Other *>(function))();
        return nullptr;
    };
    CHECK(pthread_create(&thread, nullptr, start, &other) == 0);
    own();
    pthread_join(thread, nullptr);
}

/// The wait status of a process that runs `part`.
template <class Part> int in_a_child(Part part) {
    const pid_t child = fork();
    if (child == 0) {
        part();
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

template <class Part> bool aborts(Part part) {
    const int status = in_a_child(part);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

std::array<char, 40> own_name() {
    std::array<char, 40> name{};
    (void)std::snprintf(name.data(), name.size(), "hemiola-cpp-%d", getpid());
    return name;
}

template <class Queue> void check_stream() {
    static Queue queue;
    together(
        [] {
            auto producer = queue.producer();
            for (std::uint32_t i = 0; i < many; i++) {
                CHECK(producer.push(Pose(i)));
            }
        },
        [] {
            auto consumer = queue.consumer();
            for (std::uint32_t i = 0; i < many; i++) {
                CHECK(consumer.pop().number() == i);
            }
            CHECK(!consumer.try_pop() && !consumer.pop(1us));
        });
}

/// Two threads count under `lock(actor)`.
template <class Lock> void check_counting(Lock &first, Lock &second) {
    std::uint32_t count = 0;
    const auto add = [&count](Lock &lock) {
        const hemiola::actor self;
        for (std::uint32_t i = 0; i < many / 10; i++) {
            const std::scoped_lock held(lock);
            count++;
        }
    };
    together([&] { add(first); }, [&] { add(second); });
    CHECK(count == many / 5);
}

std::uint64_t fibonacci(hemiola::worker on, unsigned n) { // NOLINT(misc-no-recursion)
    std::uint64_t first = n;
    std::uint64_t second = 0;
    if (n >= 2) {
        on.fork_join([&](hemiola::worker next) { first = fibonacci(next, n - 1); },
                     [&](hemiola::worker next) { second = fibonacci(next, n - 2); });
    }
    return first + second;
}

} // namespace

CASE(queues_carry_streams) {
    check_stream<hemiola::queue<Pose, 100>>();
    check_stream<hemiola::queue<Pose, 100, 2, 2>>();
}

CASE(a_handle_holds_its_place_until_it_ends) {
    hemiola::queue<int, 2, 1, 1, 2> queue;
    auto first = queue.producer(HM_DROP_NEWEST);
    CHECK(first && queue.producer().status() == HM_EXHAUSTED);
    hemiola::producer<int> moved = std::move(first);
    CHECK(moved.try_push(1) && moved.try_push(2) && !moved.try_push(3) && queue.dropped() == 1);
    moved = {};
    auto consumer = queue.consumer();
    CHECK(consumer.take(2) == 2 && consumer[0] == 1 && consumer[1] == 2);
    auto next = queue.producer();
    next.reserve() = 4;
    int got = 0;
    CHECK(next.commit() == 1 && consumer.try_pop(got) && got == 4);
    CHECK(hemiola::consumer<double>(*queue.native()).status() == HM_MISMATCH);
    CHECK(aborts([&] { queue.producer().push(5); }));
}

CASE(c_and_cpp_share_a_queue_across_processes) {
    const auto name = own_name();
    const hemiola::named_queue<Pose> queue(name.data(), {8});
    CHECK(queue && hemiola::named_queue<char>(name.data()).status() == HM_MISMATCH);
    CHECK(in_a_child([&] {
              const hm_queue_spec spec = {sizeof(Pose), 8, 0, 0, 0, false, 0};
              hm_queue in_c;
              hm_producer producer;
              CHECK(hm_queue_open(&in_c, name.data(), &spec) == HM_OK &&
                    hm_producer_join(&producer, &in_c, 0) == HM_OK);
              for (std::uint32_t i = 1; i <= 3; i++) {
                  const std::uint32_t words[] = {i, ~i};
                  CHECK(hm_queue_push(&producer, words, HM_TRY) == HM_OK);
              }
          }) == 0);
    CHECK(in_a_child([&] {
              const hemiola::named_queue<Pose> again(name.data());
              auto dies = again.consumer();
              CHECK(dies.pop().number() == 1 && dies.pop().number() == 2);
              _exit(0);
          }) == 0);
    CHECK(hemiola::named_queue<Pose>::remove(name.data()) == HM_OK);
    auto consumer = queue.consumer();
    CHECK(consumer.pop().number() == 2 && consumer.redelivered());
    CHECK(consumer.pop().number() == 3 && !consumer.redelivered());
    const hemiola::named_queue<Pose> gone(name.data());
    CHECK(gone.status() == HM_MISSING && !gone.producer());
}

CASE(a_channel_gives_whole_values_in_order) {
    static hemiola::channel<Pose> channel(Pose(0));
    together(
        [] {
            auto writer = channel.writer();
            for (std::uint32_t i = 1; i <= many; i += 2) {
                writer.write_in_place([=](Pose &pose) { pose = Pose(i); });
                writer.write(Pose(i + 1));
            }
        },
        [] {
            auto reader = channel.reader();
            for (std::uint32_t last = 0; last < many; hm_yield()) {
                const std::uint32_t copied = reader.read().number();
                CHECK(copied >= last);
                last = reader.view().number();
                CHECK(last >= copied);
            }
        });
    CHECK(channel.fast_reader().read()->number() == many);
}

CASE(c_reads_a_named_channel_of_cpp) {
    const auto name = own_name();
    const hemiola::named_channel<double> channel(name.data(), {});
    channel.writer().write(2.5);
    CHECK(in_a_child([&] {
              hm_channel in_c;
              hm_reader reader;
              CHECK(hm_channel_open(&in_c, name.data(), nullptr) == HM_OK &&
                    hm_reader_join_slow(&reader, &in_c) == HM_OK);
              CHECK(*static_cast<const double *>(hm_read_begin(&reader)) == 2.5);
          }) == 0);
    CHECK(hemiola::named_channel<char>(name.data()).status() == HM_MISMATCH);
    CHECK(hemiola::named_channel<double>::remove(name.data()) == HM_OK);
}

CASE(locks_work_with_the_standard_guards) {
    hemiola::mutex one;
    hemiola::mutex other;
    hemiola::ceiling_lock ceiling(3);
    hemiola::msrp_lock spinning(4);
    check_counting(one, one);
    check_counting(ceiling, ceiling);
    check_counting(spinning, spinning);
    {
        const std::scoped_lock both(one, other);
        together([&] { CHECK(!one.try_lock() && !std::unique_lock(other, 100us)); }, [] {});
    }
    hemiola::actor self;
    hemiola::mpcp_lock suspending;
    hemiola::mpcp_lock::user user(suspending, self, 1, 5);
    const std::scoped_lock held(user);
    CHECK(hemiola::guard(spinning).status() == HM_NESTED);
}

CASE(a_misused_lock_ends_the_program) {
    hemiola::ceiling_lock lock(3);
    CHECK(aborts([&] { lock.lock(); }));
    const hemiola::actor self;
    CHECK(!aborts([&] { lock.lock(); }) && aborts([&] { lock.unlock(); }));
}

CASE(deadlines_neither_overflow_nor_wait_for_the_past) {
    using hemiola::deadline;
    CHECK(deadline(std::chrono::hours::max()).native() == HM_NEVER);
    CHECK(deadline(std::chrono::system_clock::time_point::max()).native() == HM_NEVER);
    CHECK(deadline(std::chrono::steady_clock::time_point::min()).native() == HM_TRY);
    CHECK(deadline(-1s).native() == HM_TRY && deadline(0s).native() == HM_TRY);
    const hm_time before = hm_now();
    const hm_time instant = deadline(1.5s).native();
    CHECK(instant >= before + 1500 * MILLISECOND && instant <= hm_now() + 1500 * MILLISECOND);
}

CASE(the_pool_runs_lambdas) {
    hemiola::pool<2, 4> pool;
    std::array<std::size_t, 100> values{};
    const auto number = hemiola::items(100, [&](std::uint32_t item) { values[item] = item; });
    const auto square =
        hemiola::loop(100, [&](hemiola::worker on, std::size_t from, std::size_t until) {
            CHECK(on.number() < 2);
            for (std::size_t i = from; i < until; i++) {
                values[i] *= values[i];
            }
        });
    pool.run(number.statically(), square);
    pool.for_each(100, [&](std::size_t item) { CHECK(values[item] == item * item); });
    std::uint64_t result = 0;
    pool.fork([&](hemiola::worker on) { result = fibonacci(on, 15); });
    CHECK(result == 610);
    CHECK(decltype(pool)::bound({}, number.statically().taking(2us)) == 100us);
}

CASE(marks_record_a_job_with_its_types) {
    static std::array<char, 1U << 16U> trace;
    static std::size_t length;
    hm_measure_options options{};
    options.output = [](const char *text, std::size_t more) {
        CHECK(length + more < trace.size());
        memcpy(&trace[length], text, more);
        length += more;
    };
    hemiola::measurement measuring(options);
    {
        const hemiola::job_mark job("control");
        hemiola::mark_send<std::array<float, 3>>("log");
        const hemiola::write_mark<Pose> writing("pose");
    }
    CHECK(measuring.end() == HM_OK);
    for (const char *text : {"\"control\"", "\"robot::Pose\"", "\"std::array<float, 3>\""}) {
        CHECK(strstr(trace.data(), text) != nullptr);
    }
}
