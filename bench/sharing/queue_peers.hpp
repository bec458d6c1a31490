// The lock-free peers. They leave waiting to the caller, so each runs with several ways to wait.
#pragma once

#include "ck_rings.h"
#include "queues.hpp"

#include <atomic_queue/atomic_queue.h>
#include <boost/lockfree/queue.hpp>
#include <boost/lockfree/spsc_queue.hpp>
#include <concurrentqueue/concurrentqueue.h>
#include <iceoryx_hoofs/concurrent/lockfree_queue.hpp>
#include <memory>
#include <readerwriterqueue/readerwriterqueue.h>

constexpr std::uint32_t peer_capacity = Shape{}.capacity;

enum class Wait { spin, stand_back, yield };

/// The peers that back off try both. The second is the longest for which ours does.
constexpr hm_time pauses[] = {2000, 8000};

inline std::string backing_off(hm_time pause) {
    return ", backing off " + std::to_string(pause / 1000) + " us";
}

/// Gives waiting calls to a peer whose ends only try.
template <class Peer, Wait How> struct Polled : Peer {
    alignas(128) const hm_time pause;

    static void wait(hm_time pause) {
        if (How == Wait::yield) {
            hm_yield();
        }
        if (How == Wait::stand_back) {
            for (const hm_time until = hm_now() + pause; hm_now() < until;) {
            }
        }
    }
    explicit Polled(Shape shape) : pause(shape.pause) {
        require(shape.capacity == peer_capacity, "the peers have one capacity");
    }
    struct Sender : Peer::Pusher {
        hm_time pause;
        explicit Sender(Polled &queue) : Peer::Pusher(queue), pause(queue.pause) {
        }
        template <class M> void send(const M &message) {
            while (!this->push(message)) {
                wait(pause);
            }
        }
    };
    struct Receiver : Peer::Popper {
        hm_time pause;
        explicit Receiver(Polled &queue) : Peer::Popper(queue), pause(queue.pause) {
        }
        template <class M> void receive(M &message) {
            while (!this->pop(message)) {
                wait(pause);
            }
        }
    };
};

template <class Peer> struct Tokenless {
    struct Pusher {
        Peer &peer;
        explicit Pusher(Peer &peer) : peer(peer) {
        }
        template <class M> bool push(const M &message) {
            return peer.push(message);
        }
        template <class M> bool pop(M &message) {
            return peer.pop(message);
        }
    };
    using Popper = Pusher;
};

template <class M, bool Many> struct CkRing : Tokenless<CkRing<M, Many>> {
    static constexpr std::size_t at = Many * 3 + (sizeof(M) > 8) + (sizeof(M) > 100);
    std::unique_ptr<void, void (*)(void *)> ring{ring_new(peer_capacity, sizeof(M)), std::free};
    bool push(const M &message) {
        constexpr std::array calls{ring_push_spsc8, ring_push_spsc100, ring_push_spsc5000,
                                   ring_push_mpmc8, ring_push_mpmc100, ring_push_mpmc5000};
        return calls[at](ring.get(), &message);
    }
    bool pop(M &message) {
        constexpr std::array calls{ring_pop_spsc8, ring_pop_spsc100, ring_pop_spsc5000,
                                   ring_pop_mpmc8, ring_pop_mpmc100, ring_pop_mpmc5000};
        return calls[at](ring.get(), &message);
    }
};

template <class M, bool Many> struct Boost : Tokenless<Boost<M, Many>> {
    using Capacity = boost::lockfree::capacity<peer_capacity>;
    std::conditional_t<Many, boost::lockfree::queue<M, Capacity>,
                       boost::lockfree::spsc_queue<M, Capacity>>
        queue;
    bool push(const M &message) {
        return queue.push(message);
    }
    bool pop(M &message) {
        return queue.pop(message);
    }
};

template <class M> struct ReaderWriter : Tokenless<ReaderWriter<M>> {
    moodycamel::ReaderWriterQueue<M> queue{peer_capacity};
    bool push(const M &message) {
        return queue.try_enqueue(message);
    }
    bool pop(M &message) {
        return queue.try_dequeue(message);
    }
};

/// A message of one word goes in the queue of atomic elements, for which it must not be 0.
template <class M, bool Many> struct AtomicQueue : Tokenless<AtomicQueue<M, Many>> {
    static constexpr bool word = sizeof(M) == sizeof(std::uint64_t);
    using Element = std::conditional_t<word, std::uint64_t, M>;
    std::conditional_t<
        word, atomic_queue::AtomicQueue<std::uint64_t, peer_capacity, 0, Many, true, false, !Many>,
        atomic_queue::AtomicQueue2<M, peer_capacity, Many, true, false, !Many>>
        queue;
    static decltype(auto) element_of(const M &message) {
        if constexpr (word) {
            Element element = 0;
            std::memcpy(&element, &message, sizeof element);
            return element;
        } else {
            return message;
        }
    }
    bool push(const M &message) {
        return queue.try_push(element_of(message));
    }
    bool pop(M &message) {
        if constexpr (word) {
            Element element = 0;
            const bool got = queue.try_pop(element);
            std::memcpy(&message, &element, sizeof element);
            return got;
        } else {
            return queue.try_pop(message);
        }
    }
};

/// The same through its own waiting calls, which its documentation gives as the fastest.
template <class M, bool Many> struct OptimistQueue : AtomicQueue<M, Many> {
    using Sender = End<OptimistQueue>;
    using Receiver = End<OptimistQueue>;
    explicit OptimistQueue(Shape /*shape*/) {
    }
    void send(const M &message) {
        this->queue.push(this->element_of(message));
    }
    void receive(M &message) {
        if constexpr (OptimistQueue::word) {
            const auto element = this->queue.pop();
            std::memcpy(&message, &element, sizeof element);
        } else {
            message = this->queue.pop();
        }
    }
};

/// With tokens, and with its memory allocated in advance.
template <class M> struct Concurrent {
    struct Traits : moodycamel::ConcurrentQueueDefaultTraits {
        static constexpr std::size_t EXPLICIT_INITIAL_INDEX_SIZE = peer_capacity / BLOCK_SIZE * 2;
        // A producer never gives blocks back, so without this one could starve another for good.
        static constexpr std::size_t MAX_SUBQUEUE_SIZE = peer_capacity;
    };
    moodycamel::ConcurrentQueue<M, Traits> queue{peer_capacity, 2, 0};
    struct Pusher {
        Concurrent &peer;
        moodycamel::ProducerToken token;
        explicit Pusher(Concurrent &peer) : peer(peer), token(peer.queue) {
        }
        bool push(const M &message) {
            return peer.queue.try_enqueue(token, message);
        }
    };
    struct Popper {
        Concurrent &peer;
        moodycamel::ConsumerToken token;
        explicit Popper(Concurrent &peer) : peer(peer), token(peer.queue) {
        }
        bool pop(M &message) {
            return peer.queue.try_dequeue(token, message);
        }
    };
};

template <class M> struct Iceoryx : Tokenless<Iceoryx<M>> {
    iox::concurrent::LockFreeQueue<M, peer_capacity> queue;
    bool push(const M &message) {
        return queue.tryPush(message);
    }
    bool pop(M &message) {
        const auto got = queue.pop();
        if (got.has_value()) {
            message = *got;
        }
        return got.has_value();
    }
};
