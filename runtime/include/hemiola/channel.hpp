// Typed channels: the latest value of one writer. channel.h states what each call promises.
#ifndef HEMIOLA_CHANNEL_HPP
#define HEMIOLA_CHANNEL_HPP

#include <hemiola/base.hpp>
#include <hemiola/sized.h>
#include <optional>

namespace hemiola {
namespace detail {

template <class T> constexpr bool fits_in_place() {
    static_assert(
        alignof(T) <= 16,
        "a channel aligns its buffers to 16 bytes, so copy this type with write() and read()");
    return true;
}

} // namespace detail

/// The channel's one writer. It must not outlast its channel.
template <class T> class writer : public detail::handle<hm_writer, hm_writer_leave> {
    static_assert(detail::is_shareable<T>());

  public:
    writer() = default;

    /// Joins a channel that C or C++ has made. The status is HM_MISMATCH if its size is not T's.
    explicit writer(const hm_channel &channel) noexcept {
        take_place([&](hm_writer *place) {
            return channel.spec.size == sizeof(T) ? hm_writer_join(place, &channel) : HM_MISMATCH;
        });
    }

    void write(const T &value) noexcept {
        hm_channel_write_sized(native(), &value, sizeof(T));
    }

    /// Calls `fill(T &)` on a buffer that holds an old value, and then makes that the latest.
    template <class Fill> void write_in_place(Fill &&fill) {
        static_assert(detail::fits_in_place<T>());
        fill(*static_cast<T *>(hm_write_begin(native())));
        hm_write_end(native());
    }
};

/// A slow reader: it may take any time, and never fails. It must not outlast its channel.
template <class T> class reader : public detail::handle<hm_reader, hm_reader_leave> {
    static_assert(detail::is_shareable<T>());

  public:
    reader() = default;

    explicit reader(const hm_channel &channel) noexcept {
        take_place([&](hm_reader *place) {
            return channel.spec.size == sizeof(T) ? hm_reader_join_slow(place, &channel)
                                                  : HM_MISMATCH;
        });
    }

    void read(T &value) noexcept {
        hm_channel_read_sized(native(), &value, sizeof(T));
    }

    [[nodiscard]] T read() noexcept {
        detail::room_for<T> copy;
        read(copy.value);
        return copy.value;
    }

    /// The latest value, in place. It stays as it is until this reader's next call.
    [[nodiscard]] const T &view() noexcept {
        static_assert(detail::fits_in_place<T>());
        return *static_cast<const T *>(hm_read_begin(native()));
    }
};

/// A fast reader: it needs no buffer of its own, but the writer can overtake it.
template <class T> class fast_reader : public detail::handle<hm_reader, hm_reader_leave> {
    static_assert(detail::is_shareable<T>());

  public:
    fast_reader() = default;

    explicit fast_reader(const hm_channel &channel) noexcept {
        take_place([&](hm_reader *place) {
            hm_reader_join_fast(place, &channel);
            return channel.spec.size == sizeof(T) ? HM_OK : HM_MISMATCH;
        });
    }

    /// Nothing if the writer overtook the read.
    [[nodiscard]] std::optional<T> read() noexcept {
        detail::room_for<T> copy;
        const bool is_whole = hm_channel_read_sized(native(), &copy.value, sizeof(T)) == HM_OK;
        return is_whole ? std::optional<T>(copy.value) : std::nullopt;
    }
};

namespace detail {

/// What channels have, wherever they lie. Test each handle that they give.
template <class T> class any_channel : pinned {
    static_assert(is_shareable<T>());

  public:
    using value_type = T;

    [[nodiscard]] hemiola::writer<T> writer() const noexcept {
        return hemiola::writer<T>(own);
    }

    [[nodiscard]] hemiola::reader<T> reader() const noexcept {
        return hemiola::reader<T>(own);
    }

    [[nodiscard]] hemiola::fast_reader<T> fast_reader() const noexcept {
        return hemiola::fast_reader<T>(own);
    }

    /// For the C functions.
    [[nodiscard]] const hm_channel *native() const noexcept {
        return &own;
    }

  protected:
    hm_channel *unmade() noexcept {
        return &own;
    }

  private:
    hm_channel own{};
};

} // namespace detail

/// A channel for one process's threads, with its storage inside it. `Readers` counts slow ones.
template <class T, std::uint32_t Readers = 1, std::uint32_t Buffers = Readers + 2>
class channel : public detail::any_channel<T> {
    static_assert(Buffers >= Readers + std::uint64_t{2},
                  "a channel needs two more buffers than it has slow readers");

  public:
    /// Its value is all zero bytes until the first write, whatever T's constructor would give.
    channel() noexcept {
        const hm_channel_spec spec{sizeof(T), Buffers, Readers};
        if (hm_channel_init(this->unmade(), &spec, storage, sizeof storage) != HM_OK) {
            detail::fail("a channel has too many buffers");
        }
    }

    explicit channel(const T &first) noexcept : channel() {
        this->writer().write(first);
    }

  private:
    alignas(64) char storage[HM_CHANNEL_BYTES(sizeof(T), Buffers, Readers)];
};

/// An hm_channel_spec without the size.
struct channel_shape {
    std::uint32_t readers = 1;
    std::uint32_t buffers = readers + 2;
};

/// A channel in shared memory, which survives the death of any process. Test it before use.
template <class T> class named_channel : public detail::any_channel<T>, public detail::fallible {
    static_assert(detail::is_shareable_between_processes<T>());

  public:
    /// Makes the channel if there is none, and otherwise requires that it has this shape.
    named_channel(const char *name, const channel_shape &shape) noexcept {
        const hm_channel_spec spec{sizeof(T), shape.buffers, shape.readers};
        open(name, &spec);
    }

    /// Attaches to one that exists, of any shape. The status is HM_MISMATCH if its size is not T's.
    explicit named_channel(const char *name) noexcept {
        open(name, nullptr);
    }

    ~named_channel() {
        if (*this) {
            hm_channel_close(this->unmade());
        }
    }

    /// Frees the name. Those who have the channel open keep it.
    static hm_status remove(const char *name) noexcept {
        return hm_channel_remove(name);
    }

  private:
    void open(const char *name, const hm_channel_spec *spec) noexcept {
        hm_channel opened{};
        set_status(hm_channel_open(&opened, name, spec));
        if (*this && opened.spec.size != sizeof(T)) {
            hm_channel_close(&opened);
            set_status(HM_MISMATCH);
        }
        *this->unmade() = *this ? opened : hm_channel{};
    }
};

} // namespace hemiola

#endif
