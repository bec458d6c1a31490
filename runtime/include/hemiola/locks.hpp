// The locks, for std::scoped_lock, std::lock_guard and std::unique_lock.
//
// Where a standard lock would throw, lock() and unlock() end the program and say why.
// A `guard` gives the status instead.
#ifndef HEMIOLA_LOCKS_HPP
#define HEMIOLA_LOCKS_HPP

#include <hemiola/base.hpp>
#include <hemiola/ceiling.h>
#include <hemiola/mpcp.h>
#include <hemiola/msrp.h>
#include <hemiola/mutex.h>
#include <mutex>

namespace hemiola {
namespace detail {

inline hm_actor *&own_actor() noexcept {
    static thread_local hm_actor *actor = nullptr;
    return actor;
}

/// A ceiling would silently do nothing for a thread whose level is not known.
inline hm_actor *declared_actor() noexcept {
    if (own_actor() == nullptr) {
        fail("this thread needs a hemiola::actor before it takes a ceiling, MSRP or MPCP lock");
    }
    return own_actor();
}

inline hm_actor *any_actor() noexcept {
    static thread_local hm_actor normal;
    static thread_local bool is_made = false;
    if (own_actor() != nullptr) {
        return own_actor();
    }
    if (!is_made) {
        hm_actor_init(&normal, HM_LEVEL_NORMAL);
        is_made = true;
    }
    return &normal;
}

inline void must_succeed(hm_status status) noexcept {
    if (status != HM_OK) {
        fail(status == HM_REFUSED  ? "the thread has no right to this lock's level"
             : status == HM_NESTED ? "this lock may not be used inside one that the thread holds"
             : status == HM_NOT_HELD
                 ? "the thread does not hold this lock, or has taken another since"
                 : "the lock's holder is this thread, waits for it, or has ended");
    }
}

/// Makes a standard lock of one that has acquire() and release().
template <class Lock> struct lockable : pinned {
    void lock() noexcept {
        must_succeed(static_cast<Lock *>(this)->acquire());
    }

    void unlock() noexcept {
        must_succeed(static_cast<Lock *>(this)->release());
    }
};

} // namespace detail

/// The cooperating actors of one CPU.
using domain = hm_domain;

/// Describes the thread that makes it to the locks, while it lasts. Make it holding no lock.
class actor : detail::pinned, public detail::fallible {
  public:
    /// For a thread that is already pinned and runs at `level`, or is not real-time.
    explicit actor(hm_level level = HM_LEVEL_NORMAL) noexcept {
        hm_actor_init(&own, level);
        set_status(HM_OK);
        detail::own_actor() = &own;
    }

    /// Pins the thread to `cpu`, and moves it to `level`. Test it: that may be refused.
    actor(std::uint32_t cpu, hm_level level) noexcept {
        set_status(hm_actor_adopt(&own, cpu, level));
        detail::own_actor() = *this ? &own : nullptr;
    }

    ~actor() {
        if (detail::own_actor() == &own) {
            detail::own_actor() = outer;
        }
    }

    /// Chooses lazy ceilings. The actor must then last as long as any member of the domain.
    [[nodiscard]] hm_status cooperate(domain &with) noexcept {
        return hm_actor_cooperate(&own, &with);
    }

    /// With lazy ceilings, call it after each wait of your own.
    void resume() noexcept {
        hm_actor_resume(&own);
    }

    void sleep_until(deadline instant) noexcept {
        if (hm_actor_sleep_until(&own, instant.native()) != HM_OK) {
            detail::fail("a thread may not sleep inside a ceiling, MSRP or MPCP lock");
        }
    }

    [[nodiscard]] hm_actor *native() noexcept {
        return &own;
    }

  private:
    hm_actor own{};
    hm_actor *outer = detail::own_actor();
};

/// A mutex with priority inheritance. Its users need no actor.
class mutex : public detail::lockable<mutex> {
  public:
    [[nodiscard]] hm_status acquire(deadline until = forever) noexcept {
        return hm_mutex_lock(&own, detail::any_actor(), until.native());
    }

    hm_status release() noexcept {
        return hm_mutex_unlock(&own, detail::any_actor());
    }

    [[nodiscard]] bool try_lock_until(deadline until) noexcept {
        const hm_status status = acquire(until);
        detail::must_succeed(status == HM_TIMEOUT ? HM_OK : status);
        return status == HM_OK;
    }

    template <class Rep, class Period>
    [[nodiscard]] bool try_lock_for(std::chrono::duration<Rep, Period> length) noexcept {
        return try_lock_until(length);
    }

    [[nodiscard]] bool try_lock() noexcept {
        return try_lock_until(no_wait);
    }

    [[nodiscard]] hm_mutex *native() noexcept {
        return &own;
    }

  private:
    hm_mutex own{};
};

namespace detail {

/// A lock that raises its holder to one level.
template <class Native, hm_status (*Lock)(Native *, hm_actor *, hm_level),
          hm_status (*Unlock)(Native *, hm_actor *)>
class raising_lock : public lockable<raising_lock<Native, Lock, Unlock>> {
  public:
    constexpr explicit raising_lock(hm_level raised) noexcept : level(raised) {
    }

    [[nodiscard]] hm_status acquire() noexcept {
        return Lock(&own, declared_actor(), level);
    }

    hm_status release() noexcept {
        return Unlock(&own, declared_actor());
    }

    [[nodiscard]] Native *native() noexcept {
        return &own;
    }

  private:
    Native own{};
    hm_level level;
};

} // namespace detail

/// For users that share a CPU. It is made with the level of the most urgent.
using ceiling_lock = detail::raising_lock<hm_ceiling, hm_ceiling_lock, hm_ceiling_unlock>;

/// A spin lock between CPUs. It is made with a level above all else on its users' CPUs.
using msrp_lock = detail::raising_lock<hm_msrp, hm_msrp_lock, hm_msrp_unlock>;

/// A suspending lock between CPUs. Each thread takes it through a `user` of its own.
class mpcp_lock : detail::pinned {
  public:
    class user : public detail::lockable<user> {
      public:
        /// Make all users, one at a time, before any locks, and keep them until the last unlock.
        /// `priority` orders the waiters, larger first. The holder runs at `ceiling`.
        user(mpcp_lock &shared, actor &thread, std::int64_t priority, hm_level ceiling) noexcept {
            hm_mpcp_join(&own, shared.native(), thread.native(), priority, ceiling);
        }

        [[nodiscard]] hm_status acquire() noexcept {
            return hm_mpcp_lock(&own);
        }

        hm_status release() noexcept {
            return hm_mpcp_unlock(&own);
        }

      private:
        hm_mpcp_user own{};
    };

    [[nodiscard]] hm_mpcp *native() noexcept {
        return &own;
    }

  private:
    hm_mpcp own{};
};

/// Holds a lock for a scope, if it could take it. Test it.
template <class Lock> class guard : detail::pinned, public detail::fallible {
  public:
    [[nodiscard]] explicit guard(Lock &wanted) noexcept : lock(wanted) {
        set_status(lock.acquire());
    }

    ~guard() {
        if (*this) {
            lock.unlock();
        }
    }

  private:
    Lock &lock;
};

} // namespace hemiola

#endif
