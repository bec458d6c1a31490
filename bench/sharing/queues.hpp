// Our queue and the locked ones, behind the interface that the workloads use: each thread makes a
// `Sender` or a `Receiver` from the queue, and their calls return when they have succeeded.
#pragma once

#include "../harness/harness.hpp"

#include <algorithm>
#include <condition_variable>
#include <fcntl.h>
#include <hemiola/sized.h>
#include <mqueue.h>
#include <mutex>
#include <unistd.h>

template <std::size_t Size> struct Message { std::uint32_t words[Size / 4]; };

struct Shape {
    std::uint32_t capacity = 1024;
    std::uint32_t producers = 1;
    std::uint32_t consumers = 1;
    /// How long a peer that backs off does so.
    hm_time pause = 0;
};

/// The ends of a queue that keeps nothing for each thread.
template <class Queue> struct End {
    Queue &queue;
    explicit End(Queue &queue) : queue(queue) {
    }
    template <class M> void send(const M &message) {
        queue.send(message);
    }
    template <class M> void receive(M &message) {
        queue.receive(message);
    }
};

/// `Many` declares room for more participants than one of each, so that the queue is not plain.
/// A `Named` one lies in shared memory, and survives the death of any participant.
template <class M, bool Many, bool Named = false> struct Ours {
    std::vector<char> storage;
    hm_queue queue{};

    explicit Ours(Shape shape) {
        hm_queue_spec spec{};
        spec.size = sizeof(M);
        spec.capacity = shape.capacity;
        spec.producers = Many ? std::max(shape.producers, 2U) : 1;
        spec.consumers = Many ? std::max(shape.consumers, 2U) : 1;
        if (Named) {
            const std::string name = "hemiola-bench-" + std::to_string(getpid());
            require(hm_queue_open(&queue, name.c_str(), &spec) == HM_OK &&
                        hm_queue_remove(name.c_str()) == HM_OK,
                    "no queue");
            return;
        }
        storage.resize(hm_queue_size(&spec));
        require(hm_queue_init(&queue, &spec, storage.data(), storage.size()) == HM_OK, "no queue");
    }
    Ours(const Ours &) = delete;
    ~Ours() {
        hm_queue_close(&queue);
    }

    struct Sender {
        hm_producer producer{};
        explicit Sender(Ours &ours) {
            require(hm_producer_join(&producer, &ours.queue, 0) == HM_OK, "no place");
        }
        void send(const M &message) {
            HM_QUEUE_PUSH(&producer, &message, HM_NEVER);
        }
    };

    struct Receiver {
        hm_consumer consumer{};
        explicit Receiver(Ours &ours) {
            require(hm_consumer_join(&consumer, &ours.queue, 0) == HM_OK, "no place");
        }
        void receive(M &message) {
            HM_QUEUE_POP(&consumer, &message, HM_NEVER);
        }
    };
};

template <class M> struct MutexRing {
    using Sender = End<MutexRing>;
    using Receiver = End<MutexRing>;
    std::mutex mutex;
    std::condition_variable has_room, has_message;
    std::vector<M> ring;
    std::size_t head = 0, tail = 0, count = 0;

    explicit MutexRing(Shape shape) : ring(shape.capacity) {
    }
    void send(const M &message) {
        std::unique_lock lock(mutex);
        has_room.wait(lock, [&] { return count < ring.size(); });
        ring[tail] = message;
        tail = tail + 1 == ring.size() ? 0 : tail + 1;
        count++;
        lock.unlock();
        has_message.notify_one();
    }
    void receive(M &message) {
        std::unique_lock lock(mutex);
        has_message.wait(lock, [&] { return count > 0; });
        message = ring[head];
        head = head + 1 == ring.size() ? 0 : head + 1;
        count--;
        lock.unlock();
        has_room.notify_one();
    }
};

/// As long as the system's limits let it be.
template <class M> struct PosixQueue {
    using Sender = End<PosixQueue>;
    using Receiver = End<PosixQueue>;
    mqd_t queue = -1;

    explicit PosixQueue(Shape shape) {
        const std::string name = "/hemiola-bench-" + std::to_string(getpid());
        mq_attr limits{};
        limits.mq_msgsize = sizeof(M);
        for (limits.mq_maxmsg = shape.capacity; queue < 0 && limits.mq_maxmsg > 0;
             limits.mq_maxmsg /= 2) {
            queue = mq_open(name.c_str(), O_CREAT | O_EXCL | O_RDWR, 0600, &limits);
        }
        require(queue >= 0 && mq_unlink(name.c_str()) == 0, "no POSIX message queue");
    }
    PosixQueue(const PosixQueue &) = delete;
    ~PosixQueue() {
        mq_close(queue);
    }
    void send(const M &message) const {
        mq_send(queue, reinterpret_cast<const char *>(&message), sizeof message, 0);
    }
    void receive(M &message) const {
        mq_receive(queue, reinterpret_cast<char *>(&message), sizeof message, nullptr);
    }
};
