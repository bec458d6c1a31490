// The peer of most locks.
#pragma once

#include "../harness/harness.hpp"

#include <hemiola/base.h>
#include <pthread.h>

class PosixMutex {
  public:
    /// `ceiling` is a level, and counts only with PTHREAD_PRIO_PROTECT.
    explicit PosixMutex(int protocol, hm_level ceiling = 0) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_setprotocol(&attributes, protocol);
        pthread_mutexattr_setprioceiling(&attributes, ceiling + 1);
        require(pthread_mutex_init(&mutex, &attributes) == 0, "the system has no such mutex");
        pthread_mutexattr_destroy(&attributes);
    }
    PosixMutex(const PosixMutex &) = delete;
    ~PosixMutex() {
        pthread_mutex_destroy(&mutex);
    }

    void lock() {
        require(pthread_mutex_lock(&mutex) == 0, "a lock failed");
    }
    void unlock() {
        require(pthread_mutex_unlock(&mutex) == 0, "an unlock failed");
    }

    /// The C library keeps its own copy of the thread's priority, which it restores at each unlock.
    static void tell_level(hm_level level) {
        const sched_param priority{level + 1};
        require(pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority) == 0, "no priority");
    }

  private:
    pthread_mutex_t mutex{};
};
