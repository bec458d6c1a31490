// Copying out the latest value, while a writer on the other CPU writes without a pause.
#include "../harness/blocks.hpp"
#include "ck_sequences.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <hemiola/channel.h>
#include <memory>
#include <mutex>
#include <shared_mutex>

namespace {

template <std::size_t Size> struct Value { std::uint32_t words[Size / 4]; };

template <class V, bool Slow> class Channel {
    std::vector<char> storage;
    hm_channel channel{};
    alignas(64) hm_writer writer{};
    alignas(64) hm_reader reader{};

  public:
    Channel() {
        const hm_channel_spec spec{sizeof(V), Slow ? 3 : 16, Slow};
        storage.resize(hm_channel_size(&spec));
        require(hm_channel_init(&channel, &spec, storage.data(), storage.size()) == HM_OK &&
                    hm_writer_join(&writer, &channel) == HM_OK,
                "the channel has no writer");
        hm_reader_join_fast(&reader, &channel);
        require(!Slow || hm_reader_join_slow(&reader, &channel) == HM_OK, "it has no reader");
    }
    void write(const V &value) {
        std::memcpy(hm_write_begin(&writer), &value, sizeof value);
        hm_write_end(&writer);
    }
    void read(V &value) {
        do {
            std::memcpy(&value, hm_read_begin(&reader), sizeof value);
        } while (hm_read_end(&reader) != HM_OK);
    }
};

/// The standard mutexes are pthread_mutex_t and pthread_rwlock_t.
template <class V, class Mutex, template <class> class ReadLock> class alignas(64) Locked {
    Mutex mutex;
    V shared{};

  public:
    void write(const V &value) {
        const std::lock_guard<Mutex> held(mutex);
        shared = value;
    }
    void read(V &value) {
        const ReadLock<Mutex> held(mutex);
        value = shared;
    }
};

template <class V> class alignas(64) Sequence {
    sequence_lock lock = 0;
    V shared{};

  public:
    void write(const V &value) {
        sequence_write_begin(&lock);
        shared = value;
        sequence_write_end(&lock);
    }
    void read(V &value) {
        unsigned version = 0;
        do {
            version = sequence_read_begin(&lock);
            value = shared;
        } while (sequence_read_retry(&lock, version));
    }
};

/// Otherwise the compiler would copy only the words that are checked.
void escape(const void *value) {
    asm volatile("" : : "r"(value) : "memory");
}

constexpr hm_time longest = 2000000;

template <class Shared, class V> void keep_writing(Shared &shared, std::atomic<bool> &done) {
    alignas(64) V value{};
    // A sequence lock's reader can starve, so the writer does not wait for it for ever.
    const hm_time give_up = hm_now() + 5 * longest;
    for (std::uint32_t number = 1; !done && (number % 1024 != 0 || hm_now() < give_up); number++) {
        value.words[0] = value.words[std::size(value.words) - 1] = number;
        escape(&value);
        shared.write(value);
    }
}

template <class Shared, class V> Repetition keep_reading(Shared &shared) {
    alignas(64) V value{};
    while (value.words[0] == 0) {
        shared.read(value);
    }
    return time_blocks(400, 25, longest, [&] {
        shared.read(value);
        escape(&value);
        require(value.words[0] == value.words[std::size(value.words) - 1], "a value was torn");
    });
}

template <class Shared, class V> Repetition reads() {
    const auto shared = std::make_unique<Shared>();
    struct alignas(64) {
        std::atomic<bool> flag{false};
    } done;
    Repetition result;
    run_together({{0,
                   [&] {
                       result = keep_reading<Shared, V>(*shared);
                       done.flag = true;
                   }},
                  {1, [&] { keep_writing<Shared, V>(*shared, done.flag); }}});
    return result;
}

template <std::size_t Size> void compare(const std::string &suffix, double seconds) {
    using V = Value<Size>;
    const std::string slow = "channel_read" + suffix;
    const std::string fast = "channel_read_tccp" + suffix;
    if (!wanted({slow, fast})) {
        return;
    }
    const std::vector<Figures> figures =
        race({{"dbp", reads<Channel<V, true>, V>},
              {"tccp", reads<Channel<V, false>, V>},
              {"pthread_mutex", reads<Locked<V, std::mutex, std::lock_guard>, V>},
              {"pthread_rwlock", reads<Locked<V, std::shared_mutex, std::shared_lock>, V>},
              {"ck_sequence", reads<Sequence<V>, V>}},
             seconds);
    const Figures peer = best_of(figures, {"pthread", "ck"});
    report(slow, "dbp, 3 buffers", figures[0], peer);
    report(fast, "tccp, 16 buffers", figures[1], peer);
}

const Rows rows("channels", [] {
    compare<100>("", 2);
    compare<8>("_8", 1);
    compare<5000>("_5000", 1);
});

} // namespace
