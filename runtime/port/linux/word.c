#include "futex.h"

#include <hemiola/region.h>

void hm_word_wait(_Atomic(uint32_t) *word, uint32_t value, bool shared, hm_time deadline) {
    hm_futex(word, HM_FUTEX_WAIT_BITSET | (shared ? 0 : HM_FUTEX_PRIVATE), value, deadline);
}

void hm_word_wake(_Atomic(uint32_t) *word, bool shared) {
    hm_futex(word, HM_FUTEX_WAKE | (shared ? 0 : HM_FUTEX_PRIVATE), INT32_MAX, HM_NEVER);
}
