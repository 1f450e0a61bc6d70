#include "report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static provider *providers; /* the newest first */

void start_reporting(provider *self) {
    pthread_mutex_lock(&lock);
    self->next = providers;
    providers = self;
    pthread_mutex_unlock(&lock);
}

void stop_reporting(provider *self) {
    pthread_mutex_lock(&lock);
    provider **link = &providers;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    pthread_mutex_unlock(&lock);
}

void relabel(provider *self, const char *label) {
    pthread_mutex_lock(&lock);
    snprintf(self->settings.label, sizeof self->settings.label, "%s", label);
    pthread_mutex_unlock(&lock);
}

const char *why_not(const node *self) {
    return self->declined ? self->declined : self->left ? self->left : "";
}

/* -1 for a node that was not compiled. */
static int64_t region_number(const provider *self, const graph *owner, const node *member) {
    int64_t number = NONE;
    for (const region *each = self->regions; each; each = each->next)
        if (number != NONE || (each->graph == owner && each->first_node == member->region))
            number++;
    return number;
}

static void write_row(FILE *to, const char *kind, int64_t region_index, const char *first,
                      const char *second, const char *third) {
    fprintf(to, "%s%c%" PRId64 "%c%s%c%s%c%s%c", kind, 0, region_index, 0, first, 0, second, 0,
            third, 0);
}

static void write_region(FILE *to, region *each, int64_t number) {
    cached_plan *held = last_used_plan(&each->plans);
    char plans[32], bytes[32], fallbacks[32], seconds[32] = "";
    pthread_mutex_lock(&each->plans.lock);
    snprintf(plans, sizeof plans, "%" PRId64, each->plans.plans_made);
    snprintf(bytes, sizeof bytes, "%zu", held ? heddle_sequence_packed_bytes(each->sequence) : 0);
    snprintf(fallbacks, sizeof fallbacks, "%" PRId64, (int64_t)each->fallback.runs);
    write_row(to, "region", number, plans, bytes, fallbacks);
    for (int64_t i = 0, count = held ? step_count(held->plan) : 0; i < count; i++) {
        const heddle_step *step = heddle_sequence_plan_step(held->plan, i);
        if (held->seconds) /* in nanoseconds, which no locale writes differently */
            snprintf(seconds, sizeof seconds, "%.0fe-9", held->seconds[i] * 1e9);
        write_row(to, "step", number, step->name, step->algorithm, seconds);
    }
    pthread_mutex_unlock(&each->plans.lock);
    if (held)
        release_plan(&each->plans, held);
}

static void write_rows(FILE *to, const provider *self) {
    for (const graph *owner = self->graphs; owner; owner = owner->next)
        for (const node *each = owner->nodes; each < owner->nodes + owner->node_count; each++)
            write_row(to, "node", region_number(self, owner, each), each->name, each->operation,
                      why_not(each));
    for (region *each = self->regions; each; each = each->next)
        write_region(to, each,
                     region_number(self, each->graph, &each->graph->nodes[each->first_node]));
}

char *heddle_onnxruntime_report(const char *label, size_t *bytes) {
    pthread_mutex_lock(&lock);
    const provider *found = providers;
    while (found && strcmp(found->settings.label, label) != 0)
        found = found->next;
    char *rows = NULL;
    FILE *to = found ? open_memstream(&rows, bytes) : NULL;
    if (to) {
        write_rows(to, found);
        fclose(to);
    }
    pthread_mutex_unlock(&lock);
    return rows;
}
