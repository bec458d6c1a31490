/* What two cores write must lie this many bytes apart. */
#ifndef HEMIOLA_SYNC_CACHE_LINE_H
#define HEMIOLA_SYNC_CACHE_LINE_H

enum { HM_CACHE_LINE = 64 };

#endif
