/* Concurrency Kit's ticket lock. Its headers are not C++. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* All zeros is open. */
typedef unsigned long long ticket_lock;

void ticket_take(ticket_lock *lock);
void ticket_give(ticket_lock *lock);

#ifdef __cplusplus
}
#endif
