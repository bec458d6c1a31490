/* What the FreeRTOS port can do. The template port's file of this name explains each entry. */
#ifndef HEMIOLA_CAPABILITIES_H
#define HEMIOLA_CAPABILITIES_H

#define HM_HAS_INTERRUPTS 1
#define HM_HAS_REGIONS 0
#define HM_HAS_COUNTER 0

#ifndef HM_HELPER_STACK
#define HM_HELPER_STACK 1024U
#endif

#endif
