#include "ck_tickets.h"

#include <ck_spinlock.h>

_Static_assert(sizeof(ck_spinlock_ticket_t) <= sizeof(ticket_lock), "the lock must fit");

void ticket_take(ticket_lock *lock) {
    ck_spinlock_ticket_lock((ck_spinlock_ticket_t *)lock);
}

void ticket_give(ticket_lock *lock) {
    ck_spinlock_ticket_unlock((ck_spinlock_ticket_t *)lock);
}
