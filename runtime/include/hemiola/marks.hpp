// The marks of measure.h as scope guards. Give each a name, or it ends at once.
#ifndef HEMIOLA_MARKS_HPP
#define HEMIOLA_MARKS_HPP

#include <array>
#include <hemiola/base.hpp>
#include <hemiola/measure.h>
#include <string_view>

namespace hemiola {
namespace detail {

/// GCC and Clang end a function's name with "T = the type]".
template <class T> constexpr auto spelling() noexcept {
    constexpr std::string_view function = __PRETTY_FUNCTION__;
    constexpr std::size_t first = function.find("T = ") + 4;
    std::array<char, function.size() - first> text{};
    for (std::size_t i = 0; i + 1 < text.size(); i++) {
        text[i] = function[first + i];
    }
    return text;
}

template <class T> inline constexpr auto type_name = spelling<T>();

template <class T> void mark_use(hm_use_kind kind, const char *name) noexcept {
    hm_mark_use(kind, name, type_name<T>.data(), sizeof(T));
}

template <class T, hm_use_kind Kind> struct access_mark : pinned {
    [[nodiscard]] explicit access_mark(const char *name) noexcept {
        mark_use<T>(Kind, name);
    }

    ~access_mark() {
        hm_mark_leave();
    }
};

} // namespace detail

/// Measures while it lasts. Test it.
class measurement : detail::pinned, public detail::fallible {
  public:
    [[nodiscard]] explicit measurement(const hm_measure_options &options) noexcept {
        set_status(hm_measure_begin(&options));
    }

    [[nodiscard]] explicit measurement(const char *file) noexcept {
        hm_measure_options options{};
        options.file = file;
        set_status(hm_measure_begin(&options));
    }

    ~measurement() {
        end();
    }

    /// Ends it early, and says whether the whole trace was written.
    hm_status end() noexcept {
        const hm_status result = *this ? hm_measure_end() : status();
        set_status(HM_INVALID);
        return result;
    }
};

/// One job of the calling thread. Every name must stay in place, as a string literal does.
struct job_mark : detail::pinned {
    [[nodiscard]] explicit job_mark(const char *name) noexcept {
        hm_mark_start(name);
    }

    /// For a job whose arrival is known.
    [[nodiscard]] job_mark(const char *name, clock::time_point arrival) noexcept {
        hm_mark_start_since(name, arrival.time_since_epoch().count());
    }

    ~job_mark() {
        hm_mark_end();
    }
};

/// One job of an interrupt handler. A larger `priority` is more urgent.
struct handler_mark : detail::pinned {
    [[nodiscard]] handler_mark(const char *name, std::int32_t priority) noexcept {
        hm_mark_handler(name, priority);
    }

    ~handler_mark() {
        hm_mark_end();
    }
};

/// The job waits for a device.
struct wait_mark : detail::pinned {
    [[nodiscard]] wait_mark() noexcept {
        hm_mark_wait();
    }

    ~wait_mark() {
        hm_mark_resume();
    }
};

/// The job reads or writes the shared `T` of this name.
template <class T> using read_mark = detail::access_mark<T, HM_USE_READ>;
template <class T> using write_mark = detail::access_mark<T, HM_USE_WRITE>;

/// The job sends a `T` to the queue of this name, or receives one.
template <class T> void mark_send(const char *name) noexcept {
    detail::mark_use<T>(HM_USE_SEND, name);
}

template <class T> void mark_receive(const char *name) noexcept {
    detail::mark_use<T>(HM_USE_RECEIVE, name);
}

} // namespace hemiola

#endif
