/* The locks over what the whole process shares. No thread holds two at once, or calls a user's
 * function with one. A fork waits for them all, so that the child finds them free. */
#ifndef HD_BASE_LOCK_H
#define HD_BASE_LOCK_H

typedef enum {
    HD_LOCK_PROBE,
    HD_LOCK_CACHE,
    HD_LOCK_STORE,
    HD_LOCK_PACKINGS, /* of all sequences */
    HD_LOCKS
} hd_lock_name;

void hd_lock(hd_lock_name name);
void hd_unlock(hd_lock_name name);

#endif
