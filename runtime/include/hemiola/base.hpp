// Time, and what the other C++ headers have in common.
#ifndef HEMIOLA_BASE_HPP
#define HEMIOLA_BASE_HPP

#if __cplusplus < 201703L
#error "Hemiola's C++ headers need C++17. Link to hemiola::cpp, or compile with -std=c++17."
#endif

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <hemiola/port.h>
#include <type_traits>

namespace hemiola {

/// hm_now() as a standard clock.
struct clock {
    using duration = std::chrono::nanoseconds;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<clock>;
    static constexpr bool is_steady = true;

    static time_point now() noexcept {
        return time_point(duration(hm_now()));
    }
};

/// When a call stops waiting: after a duration from now, or at an instant of any clock.
class deadline {
  public:
    /// An instant of hm_now(), HM_TRY or HM_NEVER.
    constexpr explicit deadline(hm_time instant) noexcept : at(instant) {
    }

    template <class Rep, class Period>
    deadline(std::chrono::duration<Rep, Period> length) noexcept : at(HM_TRY) {
        // A century is as good as for ever, and adding it to the clock cannot overflow.
        constexpr std::chrono::duration<double> longest(3.2e9);
        if (std::chrono::duration<double>(length) >= longest) {
            at = HM_NEVER;
        } else if (length > length.zero()) {
            at = hm_now() + std::chrono::ceil<clock::duration>(length).count();
        }
    }

    constexpr deadline(clock::time_point instant) noexcept
        : at(instant.time_since_epoch().count()) {
    }

    /// Another clock is read once, so a later step of it has no effect.
    template <class Clock, class Duration>
    deadline(std::chrono::time_point<Clock, Duration> instant) noexcept
        : deadline(std::chrono::duration<long double>(instant.time_since_epoch()) -
                   std::chrono::duration<long double>(Clock::now().time_since_epoch())) {
    }

    [[nodiscard]] constexpr hm_time native() const noexcept {
        return at;
    }

  private:
    hm_time at;
};

inline constexpr deadline no_wait{HM_TRY};
inline constexpr deadline forever{HM_NEVER};

namespace detail {

/// For a mistake that a standard type would throw for.
[[noreturn]] inline void fail(const char *cause) noexcept {
    (void)std::fputs("hemiola: ", stderr);
    (void)std::fputs(cause, stderr);
    (void)std::fputs("\n", stderr);
    std::abort();
}

/// True, or a compile-time error that says why `T` cannot be shared.
template <class T> constexpr bool is_shareable() {
    static_assert(std::is_trivially_copyable_v<T>,
                  "Hemiola copies values as bytes, so the type must be trivially copyable: replace "
                  "members such as std::string and std::vector with std::array, and remove virtual "
                  "functions, destructors and copy constructors");
    static_assert(std::is_same_v<T, std::remove_cv_t<T>> && !std::is_array_v<T>,
                  "name the type without const or volatile, and an array as std::array");
    constexpr std::size_t bytes = sizeof(T);
    static_assert(bytes >> 31U == 0, "a value must be smaller than 2 GiB");
    return true;
}

template <class T> constexpr bool is_shareable_between_processes() {
    static_assert(!std::is_pointer_v<T> && !std::is_member_pointer_v<T>,
                  "a pointer means nothing in another process: send the value, or an index");
    return is_shareable<T>();
}

/// Room for a `T` that is about to be copied in, whatever its constructors are.
template <class T> union room_for {
    room_for() noexcept {
    }
    T value;
};

/// The base of what others point into.
struct pinned {
    pinned() = default;
    pinned(const pinned &) = delete;
    pinned &operator=(const pinned &) = delete;
};

/// The base of what may fail to be made.
class fallible {
  public:
    /// HM_OK, or why it could not be made. It is HM_INVALID after a move, or if made empty.
    [[nodiscard]] hm_status status() const noexcept {
        return state;
    }

    explicit operator bool() const noexcept {
        return state == HM_OK;
    }

  protected:
    void set_status(hm_status status) noexcept {
        state = status;
    }

  private:
    hm_status state = HM_INVALID;
};

/// Holds a place at a queue or a channel, and gives it back. It has its cache lines to itself.
template <class Native, void (*Leave)(Native *)> class alignas(64) handle : public fallible {
  public:
    handle() = default;

    handle(handle &&other) noexcept : fallible(other), own(other.own) {
        other.set_status(HM_INVALID);
    }

    handle &operator=(handle &&other) noexcept {
        if (this != &other) {
            leave();
            own = other.own;
            set_status(other.status());
            other.set_status(HM_INVALID);
        }
        return *this;
    }

    ~handle() {
        leave();
    }

    /// Gives the place back early.
    void leave() noexcept {
        if (*this) {
            Leave(&own);
        }
        set_status(HM_INVALID);
    }

    /// For the C functions. It ends the program if the handle has no place.
    [[nodiscard]] Native *native() noexcept {
        if (__builtin_expect(!*this, 0)) {
            fail("a handle with no place was used: test it after joining, and see its status()");
        }
        return &own;
    }

  protected:
    /// `join` takes a place for the C handle that it is given.
    template <class Join> void take_place(Join join) noexcept {
        set_status(join(&own));
    }

  private:
    Native own{};
};

} // namespace detail
} // namespace hemiola

#endif
