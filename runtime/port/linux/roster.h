/* Which of the process's threads hm_thread_start() has started. */
#ifndef HEMIOLA_PORT_LINUX_ROSTER_H
#define HEMIOLA_PORT_LINUX_ROSTER_H

/** Each such thread calls these as it starts and as it ends, at normal priority. */
void hm_roster_join(void);
void hm_roster_leave(void);

#endif
