/* The chosen port's capabilities. One that it does not state is an error, and never a guess. */
#ifndef HEMIOLA_PORT_CAPABILITIES_H
#define HEMIOLA_PORT_CAPABILITIES_H

#include <hemiola/capabilities.h>

#if !defined(HM_HAS_INTERRUPTS) || !defined(HM_HAS_REGIONS) || !defined(HM_HAS_COUNTER) ||         \
    !defined(HM_HELPER_STACK)
#error "The port's <hemiola/capabilities.h> must have every entry that the template port's has"
#endif

#endif
