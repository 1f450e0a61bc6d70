#include "base/lock.h"

#include <pthread.h>

static pthread_mutex_t mutexes[HD_LOCKS] = {[0 ... HD_LOCKS - 1] = PTHREAD_MUTEX_INITIALIZER};

void hd_lock(hd_lock_name name) {
    pthread_mutex_lock(&mutexes[name]);
}

void hd_unlock(hd_lock_name name) {
    pthread_mutex_unlock(&mutexes[name]);
}

static void lock_all(void) {
    for (hd_lock_name name = 0; name < HD_LOCKS; name++)
        hd_lock(name);
}

static void unlock_all(void) {
    for (hd_lock_name name = 0; name < HD_LOCKS; name++)
        hd_unlock(name);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(lock_all, unlock_all, unlock_all);
}
