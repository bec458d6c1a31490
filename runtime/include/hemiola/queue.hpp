// Typed queues. queue.h states what each call promises.
#ifndef HEMIOLA_QUEUE_HPP
#define HEMIOLA_QUEUE_HPP

#include <hemiola/base.hpp>
#include <hemiola/sized.h>
#include <optional>

namespace hemiola {
namespace detail {

template <class T> constexpr bool is_message() {
    static_assert(alignof(T) <= 64, "a queue aligns its messages to at most 64 bytes");
    return is_shareable<T>();
}

} // namespace detail

/// One thread's place for sending. It must not outlast its queue.
template <class T> class producer : public detail::handle<hm_producer, hm_producer_leave> {
    static_assert(detail::is_message<T>());

  public:
    producer() = default;

    /// Joins a queue that C or C++ has made. The status is HM_MISMATCH if its size is not T's.
    explicit producer(const hm_queue &queue, std::uint32_t options = 0) noexcept {
        take_place([&](hm_producer *place) {
            return queue.spec.size == sizeof(T) ? hm_producer_join(place, &queue, options)
                                                : HM_MISMATCH;
        });
    }

    /// False if there was no room by the deadline.
    bool push(const T &message, deadline until = forever) noexcept {
        return hm_queue_push_sized(native(), &message, sizeof(T), until.native()) == HM_OK;
    }

    bool try_push(const T &message) noexcept {
        return push(message, no_wait);
    }

    /// The next message but `index`, to fill in place. It holds old bytes.
    [[nodiscard]] T &reserve(std::uint32_t index = 0) noexcept {
        return *static_cast<T *>(hm_queue_reserve(native(), index));
    }

    /// Appends so many reserved messages, and counts those that went in by the deadline.
    std::uint32_t commit(std::uint32_t count = 1, deadline until = forever) noexcept {
        return hm_queue_commit(native(), count, until.native());
    }
};

/// One thread's place for receiving. It must not outlast its queue.
template <class T> class consumer : public detail::handle<hm_consumer, hm_consumer_leave> {
    static_assert(detail::is_message<T>());

  public:
    consumer() = default;

    /// Joins a queue that C or C++ has made. The status is HM_MISMATCH if its size is not T's.
    explicit consumer(const hm_queue &queue, std::uint32_t options = 0) noexcept {
        take_place([&](hm_consumer *place) {
            return queue.spec.size == sizeof(T) ? hm_consumer_join(place, &queue, options)
                                                : HM_MISMATCH;
        });
    }

    /// False if there was no message by the deadline. `message` is then unchanged.
    [[nodiscard]] bool pop(T &message, deadline until) noexcept {
        return hm_queue_pop_sized(native(), &message, sizeof(T), until.native()) == HM_OK;
    }

    [[nodiscard]] bool try_pop(T &message) noexcept {
        return pop(message, no_wait);
    }

    /// Waits for as long as it takes.
    T pop() noexcept {
        return *next(forever);
    }

    [[nodiscard]] std::optional<T> pop(deadline until) noexcept {
        const T *oldest = next(until);
        return oldest != nullptr ? std::optional<T>(*oldest) : std::nullopt;
    }

    [[nodiscard]] std::optional<T> try_pop() noexcept {
        return pop(no_wait);
    }

    /// Takes up to `most` messages to read in place, and counts them. It waits only for the first.
    [[nodiscard]] std::uint32_t take(std::uint32_t most = 1, deadline until = forever) noexcept {
        return hm_queue_take(native(), most, until.native());
    }

    /// One of those that were last taken. It lasts until the next take, pop or release.
    [[nodiscard]] const T &operator[](std::uint32_t index) noexcept {
        return *static_cast<const T *>(hm_queue_message(native(), index));
    }

    /// Ends the hold, so that the messages are never delivered again.
    void release() noexcept {
        hm_queue_release(native());
    }

    /// Whether a consumer died holding the messages last taken.
    [[nodiscard]] bool redelivered() noexcept {
        return hm_queue_redelivered(native());
    }

  private:
    const T *next(deadline until) noexcept {
        return static_cast<const T *>(hm_queue_take_next(native(), sizeof(T), until.native()));
    }
};

namespace detail {

/// What queues have, wherever they lie.
template <class T> class any_queue : pinned {
    static_assert(is_message<T>());

  public:
    using value_type = T;

    /// `options` are HM_DROP_NEWEST or HM_DROP_OLDEST, and HM_QUIET. Test the result.
    [[nodiscard]] hemiola::producer<T> producer(std::uint32_t options = 0) const noexcept {
        return hemiola::producer<T>(own, options);
    }

    [[nodiscard]] hemiola::consumer<T> consumer(std::uint32_t options = 0) const noexcept {
        return hemiola::consumer<T>(own, options);
    }

    [[nodiscard]] std::uint32_t capacity() const noexcept {
        return own.spec.capacity;
    }

    [[nodiscard]] std::uint64_t dropped() const noexcept {
        return hm_queue_dropped(&own);
    }

    /// For the C functions.
    [[nodiscard]] const hm_queue *native() const noexcept {
        return &own;
    }

  protected:
    hm_queue *unmade() noexcept {
        return &own;
    }

  private:
    hm_queue own{};
};

} // namespace detail

/// A queue for one process's threads, with its storage inside it. Make a large one static.
template <class T, std::uint32_t Capacity, std::uint32_t Producers = 1, std::uint32_t Consumers = 1,
          std::uint32_t Batch = 1, bool Overwrite = false>
class queue : public detail::any_queue<T> {
    static_assert(Capacity >= 1 && Capacity <= INT32_MAX,
                  "a queue holds from 1 to 2^31 - 1 messages");
    static_assert(Producers >= 1 && Consumers >= 1 && Producers + std::uint64_t{Consumers} <= 256,
                  "a queue has at least one producer and one consumer, and at most 256 in all");
    static_assert(Batch >= 1 && Batch <= 4096, "a batch has from 1 to 4096 messages");

  public:
    /// `poll` is how often a sleeper looks for what an HM_QUIET participant did.
    explicit queue(clock::duration poll) noexcept {
        const hm_queue_spec spec{sizeof(T), Capacity,  Producers,   Consumers,
                                 Batch,     Overwrite, poll.count()};
        if (hm_queue_init(this->unmade(), &spec, storage, sizeof storage) != HM_OK) {
            detail::fail("a queue is too long for this machine's words, or its poll is negative");
        }
    }

    queue() noexcept : queue(clock::duration::zero()) {
    }

  private:
    alignas(64) char storage[HM_QUEUE_BYTES(sizeof(T), Capacity, Producers, Consumers, Batch)];
};

/// An hm_queue_spec without the size.
struct queue_shape {
    std::uint32_t capacity = 0;
    std::uint32_t producers = 1;
    std::uint32_t consumers = 1;
    std::uint32_t batch = 1;
    bool overwrite = false;
    clock::duration poll{};
};

/// A queue in shared memory, which survives the death of any process. Test it before use.
template <class T> class named_queue : public detail::any_queue<T>, public detail::fallible {
    static_assert(detail::is_shareable_between_processes<T>());

  public:
    /// Makes the queue if there is none, and otherwise requires that it has this shape.
    named_queue(const char *name, const queue_shape &shape) noexcept {
        const hm_queue_spec spec{sizeof(T),   shape.capacity,  shape.producers,   shape.consumers,
                                 shape.batch, shape.overwrite, shape.poll.count()};
        open(name, &spec);
    }

    /// Attaches to one that exists, of any shape. The status is HM_MISMATCH if its size is not T's.
    explicit named_queue(const char *name) noexcept {
        open(name, nullptr);
    }

    ~named_queue() {
        hm_queue_close(this->unmade());
    }

    /// Frees the places of dead processes, and counts them.
    std::uint32_t recover() const noexcept {
        return hm_queue_recover(this->native());
    }

    /// Frees the name. Those who have the queue open keep it.
    static hm_status remove(const char *name) noexcept {
        return hm_queue_remove(name);
    }

  private:
    void open(const char *name, const hm_queue_spec *spec) noexcept {
        hm_queue opened{};
        set_status(hm_queue_open(&opened, name, spec));
        if (*this && opened.spec.size != sizeof(T)) {
            hm_queue_close(&opened);
            set_status(HM_MISMATCH);
        }
        *this->unmade() = *this ? opened : hm_queue{};
    }
};

} // namespace hemiola

#endif
