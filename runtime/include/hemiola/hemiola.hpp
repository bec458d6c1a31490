// Hemiola for C++17: types over the state that the C headers define, so both can share it.
// Nothing here throws, allocates or needs RTTI. docs/cpp.md is the guide.
#ifndef HEMIOLA_HEMIOLA_HPP
#define HEMIOLA_HEMIOLA_HPP

#include <hemiola/channel.hpp>
#include <hemiola/locks.hpp>
#include <hemiola/marks.hpp>
#include <hemiola/pool.hpp>
#include <hemiola/queue.hpp>

#endif
