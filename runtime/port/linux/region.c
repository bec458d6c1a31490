/*
 * A region is a file in /dev/shm, and a mark is a lock on one of its bytes. The lock belongs to
 * the open file, so the kernel drops it just when the last mapping through that file is gone.
 * Unlike a process id it is never reused, and means the same in every container.
 */
#include <errno.h>
#include <fcntl.h>
#include <hemiola/region.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "/dev/shm/"

enum { LONGEST_NAME = 200, PATH_BYTES = sizeof FOLDER + LONGEST_NAME };

/* Whose regions may be attached, beside the caller's own. No user has this number. */
static _Atomic(uint32_t) trusted_user = UINT32_MAX;

void hm_region_trust(uint32_t user) {
    atomic_store_explicit(&trusted_user, user, memory_order_relaxed);
}

static hm_status status_of(int error) {
    switch (error) {
    case ENOENT:
        return HM_MISSING;
    case EEXIST:
        return HM_EXISTS;
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOLCK:
    case ENOMEM:
    case ENOSPC:
        return HM_EXHAUSTED;
    default:
        return HM_REFUSED;
    }
}

static bool path_of(const char *name, char path[PATH_BYTES]) {
    return name[0] != '\0' && name[0] != '.' && strchr(name, '/') == NULL &&
           snprintf(path, PATH_BYTES, FOLDER "%s", name) < PATH_BYTES;
}

static hm_status give_up(int file, hm_status status) {
    close(file);
    return status;
}

static hm_status map(hm_region *region, int file, size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    if (memory == MAP_FAILED) { /* NOLINT(performance-no-int-to-ptr) */
        return give_up(file, status_of(errno));
    }
    *region = (hm_region){.memory = memory, .bytes = bytes, .handle = file};
    return HM_OK;
}

hm_status hm_region_create(hm_region *region, size_t bytes) {
    const int file = open(FOLDER, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) {
        return errno == ENOENT ? HM_REFUSED : status_of(errno);
    }
    /* With ftruncate() a full file system would show only later, as SIGBUS. */
    int error = EINTR;
    while (error == EINTR) {
        error = posix_fallocate(file, 0, (off_t)bytes);
    }
    return error == 0 ? map(region, file, bytes) : give_up(file, status_of(error));
}

hm_status hm_region_publish(hm_region *region, const char *name) {
    char path[PATH_BYTES];
    char unnamed[32];
    if (!path_of(name, path)) {
        return HM_INVALID;
    }
    (void)snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", (int)region->handle);
    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0) {
        return HM_OK;
    }
    return errno == ENOENT ? HM_REFUSED : status_of(errno);
}

hm_status hm_region_attach(hm_region *region, const char *name) {
    char path[PATH_BYTES];
    if (!path_of(name, path)) {
        return HM_INVALID;
    }
    const int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0) {
        return status_of(errno);
    }
    struct stat facts;
    /* Anybody may put a file here, and its owner could then feed or truncate the caller's data. */
    if (fstat(file, &facts) != 0 ||
        (facts.st_uid != geteuid() &&
         facts.st_uid != atomic_load_explicit(&trusted_user, memory_order_relaxed))) {
        return give_up(file, HM_REFUSED);
    }
    if (facts.st_size == 0) {
        return give_up(file, HM_MISMATCH);
    }
    return map(region, file, (size_t)facts.st_size);
}

void hm_region_detach(hm_region *region) {
    munmap(region->memory, region->bytes);
    close((int)region->handle);
    *region = (hm_region){.handle = -1};
}

hm_status hm_region_remove(const char *name) {
    char path[PATH_BYTES];
    if (!path_of(name, path)) {
        return HM_INVALID;
    }
    return unlink(path) == 0 ? HM_OK : status_of(errno);
}

static struct flock lock_for(uint32_t mark) {
    return (struct flock){
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)mark, .l_len = 1};
}

hm_status hm_region_mark(hm_region *region, uint32_t mark) {
    struct flock lock = lock_for(mark);
    if (fcntl((int)region->handle, F_OFD_SETLK, &lock) == 0) {
        return HM_OK;
    }
    return errno == EAGAIN || errno == EACCES ? HM_EXISTS : HM_EXHAUSTED;
}

bool hm_region_is_marked(const hm_region *region, uint32_t mark) {
    struct flock lock = lock_for(mark);
    /* In doubt, say yes: it is never safe to bury the living. */
    return fcntl((int)region->handle, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}
