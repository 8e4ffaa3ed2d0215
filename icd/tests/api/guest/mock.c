// Preloaded into a test, this stands in for what only root could set up.
// MOCK_ROOT: a folder that holds proc/self/cgroup, proc/self/mountinfo and sys.
// MOCK_CPUS: the number of CPUs of a machine on which the process may use the last 8.
// MOCK_FULL: a folder in which files can be created, but not written.

#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int starts(const char *path, const char *start) {
    return path && start && strncmp(path, start, strlen(start)) == 0;
}

static const char *moved(const char *path, char *room) {
    const char *root = getenv("MOCK_ROOT");
    if (!root || !(starts(path, "/proc/self/cgroup") || starts(path, "/proc/self/mountinfo") ||
                   starts(path, "/sys/")))
        return path;
    snprintf(room, PATH_MAX, "%s%s", root, path);
    return room;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    int file = openat(AT_FDCWD, moved(path, (char[PATH_MAX]){0}), flags, mode);
    if (file < 0 || !(flags & O_CREAT) || !starts(path, getenv("MOCK_FULL")))
        return file;
    close(file);
    return openat(AT_FDCWD, "/dev/full", O_WRONLY | O_CLOEXEC);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status) {
    return syscall(SYS_statx, folder, moved(path, (char[PATH_MAX]){0}), flags, mask, status);
}

DIR *opendir(const char *path) {
    int folder = openat(AT_FDCWD, moved(path, (char[PATH_MAX]){0}), O_DIRECTORY | O_CLOEXEC);
    return folder < 0 ? NULL : fdopendir(folder);
}

int sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *set) {
    size_t cpus = getenv("MOCK_CPUS") ? atoi(getenv("MOCK_CPUS")) : 0;
    memset(set, 0, bytes);
    if (!cpus)
        return syscall(SYS_sched_getaffinity, process, bytes, set) < 0 ? -1 : 0;
    if (bytes * 8 < cpus)
        return errno = EINVAL, -1;
    for (size_t cpu = cpus - 8; cpu < cpus; cpu++)
        CPU_SET_S(cpu, bytes, set);
    return 0;
}
