/* Divides the caller's storage among the executive's parts, and connects them. */
#ifndef HEMIOLA_EXECUTIVE_LAYOUT_H
#define HEMIOLA_EXECUTIVE_LAYOUT_H

#include "state.h"

/** Builds the state in `storage`, which must hold hm_executive_size() bytes. */
hm_executive *hm_lay_out(const hm_system *system, void *storage);

#endif
