/* Laying out the arena. It is a row of *slots*, each of which holds one storage after another, so a
 * network keeps returning to the same memory, which is then likely to be in a cache.
 *
 * A storage lies in the middle of its slot. Threads share a tensor by its pixels, so with two of
 * them each then stays on its own side, and writes lines that only it has touched. Between cores
 * that share no L3, that makes EfficientNet-B0 a fifth quicker. */
#include "base/memory.h"
#include "base/status.h"
#include "sequence/plan.h"

#include <stdlib.h>

/* A depthwise layer of 512 channels at 14x14 takes twice as long if its source and its result are a
 * multiple of 4 KiB apart. So a gap follows each large slot. */
enum {
    LARGE_SLOT_BYTES = 64 << 10,
    GAP_BYTES = 17 * HD_LINE_BYTES,
};

typedef struct {
    hd_storage **storages;
    int64_t count;
} storage_list;

static bool is_in_arena(const hd_tensor *tensor) {
    return tensor->storage && tensor->storage->place == HD_IN_ARENA;
}

/* ---- Lifetimes ---- */

static void note_use(const hd_tensor *tensor, const hd_step *step, storage_list *list) {
    if (!is_in_arena(tensor))
        return;
    hd_storage *storage = tensor->storage;
    if (!storage->used) {
        storage->used = true;
        storage->first_step = step->index;
        list->storages[list->count++] = storage;
    }
    storage->last_step = step->index;
}

/* No later step may need the storage, and this one may read it only as it writes its result. */
static bool can_overwrite(const hd_step *step, hd_storage *storage) {
    hd_tensor in_place = step->result;
    in_place.storage = storage;
    for (int i = 0; i < HD_MAX_STEP_OPERANDS; i++)
        if (step->operands[i].storage == storage &&
            !(step->overwritable & 1U << i && hd_same_view(&step->operands[i], &in_place)))
            return false;
    return storage->last_step == step->index && storage->first_step < step->index &&
           storage->bytes >= step->result.storage->bytes;
}

/* A result that takes an operand's place becomes a part of the first storage that was there. */
static void share_in_place(const hd_step *step) {
    hd_storage *result = step->result.storage;
    if (!is_in_arena(&step->result) || result->first_step != step->index)
        return;
    for (const hd_tensor *t = step->operands; t < step->operands + HD_MAX_STEP_OPERANDS; t++) {
        if (is_in_arena(t) && can_overwrite(step, t->storage)) {
            result->host = t->storage->host ? t->storage->host : t->storage;
            result->host->last_step = result->last_step;
            return;
        }
    }
}

/* ---- Slots ---- */

/* Hosts come first, from the largest. */
static int compare(const void *a, const void *b) {
    const hd_storage *x = *(hd_storage *const *)a, *y = *(hd_storage *const *)b;
    const int64_t order = !x->host != !y->host   ? !y->host - !x->host
                          : x->bytes != y->bytes ? y->bytes - x->bytes
                                                 : x->first_step - y->first_step;
    return (order > 0) - (order < 0);
}

static bool fits_slot(const hd_storage *storage, const hd_storage *tenant) {
    for (; tenant; tenant = tenant->next_tenant)
        if (tenant->first_step <= storage->last_step && storage->first_step <= tenant->last_step)
            return false;
    return true;
}

/* A slot is as large as its first tenant. `slots` lists those. */
static void place(hd_storage *storage, storage_list *slots, int64_t *bytes) {
    for (int64_t i = 0; i < slots->count; i++) {
        hd_storage *first = slots->storages[i];
        if (fits_slot(storage, first)) {
            storage->at =
                first->at + hd_round_down((first->bytes - storage->bytes) / 2, HD_LINE_BYTES);
            storage->next_tenant = first->next_tenant;
            first->next_tenant = storage;
            return;
        }
    }
    slots->storages[slots->count++] = storage;
    storage->at =
        hd_reserve(bytes, storage->bytes + (storage->bytes >= LARGE_SLOT_BYTES ? GAP_BYTES : 0), 1);
}

heddle_status hd_lay_out_arena(heddle_sequence_plan *plan) {
    storage_list list = {0};
    HD_TRY(hd_region_take(&plan->region, plan->step_count * (1 + HD_MAX_STEP_OPERANDS),
                          sizeof(hd_storage *), (void *)&list.storages));
    for (const hd_step *step = plan->schedule.first; step; step = step->next) {
        note_use(&step->result, step, &list);
        for (int i = 0; i < HD_MAX_STEP_OPERANDS; i++)
            note_use(&step->operands[i], step, &list);
    }
    for (const hd_step *step = plan->schedule.first; step; step = step->next)
        share_in_place(step);

    qsort((void *)list.storages, (size_t)list.count, sizeof(hd_storage *), compare);
    storage_list slots = {list.storages,
                          0}; /* which overwrites only those that have their places */
    for (int64_t i = 0; i < list.count; i++) {
        hd_storage *storage = list.storages[i];
        if (storage->host)
            storage->at = storage->host->at;
        else
            place(storage, &slots, &plan->arena_bytes);
    }
    return HEDDLE_OK;
}
