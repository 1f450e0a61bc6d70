/* Every node gets a stage: the latest of the stages that it reads from, and one more where it
 * cannot run in the same sequence as such a node. Paths never go back to an earlier stage, and
 * within a stage ONNX Runtime's nodes come before Heddle's. The regions are the connected parts of
 * a stage.
 */
#include "partition.h"

#include <stdlib.h>

/* A sequence needs an entry for each of a node's values, and at most one for each of its operands
 * and outputs. */
static int64_t entries_of(const graph *self, const node *member) {
    int64_t entries = 0;
    for (heddle_value i = member->first_value; i < member->end_value; i++)
        entries += 2 + (self->values[i].recipe ? self->values[i].recipe->node.operand_count : 0);
    return entries;
}

/* Whether the node needs sizes from a value that a sequence would have only once it runs. */
static bool waits_for(const graph *self, const node *reader, heddle_value read) {
    for (heddle_value i = reader->first_value; i < reader->end_value; i++) {
        const recipe *made = self->values[i].recipe;
        for (int64_t place = 0; made && made->shaping && place < made->node.operand_count; place++)
            if (made->operands[place] == read && gives_sizes(made, place))
                return !self->values[read].known;
    }
    return false;
}

static int64_t maker_of(const graph *self, const node *reader, size_t place) {
    return reader->inputs[place] == NONE ? NONE : self->values[reader->inputs[place]].node;
}

static int64_t earliest_stage(const graph *self, const node *reader, const int64_t *stages) {
    int64_t stage = 0;
    for (size_t i = 0; i < reader->all_input_count; i++) {
        const int64_t maker = maker_of(self, reader, i);
        if (maker == NONE)
            continue;
        const bool leaves = !self->nodes[maker].declined &&
                            (reader->declined || waits_for(self, reader, reader->inputs[i]));
        if (stages[maker] + leaves > stage)
            stage = stages[maker] + leaves;
    }
    return stage;
}

/* While regions grow, `region` leads to an earlier member, and the first member to itself. */
static int64_t first_member(node *nodes, int64_t index) {
    while (nodes[index].region != index)
        index = nodes[index].region = nodes[nodes[index].region].region;
    return index;
}

static void join(node *nodes, int64_t one, int64_t other) {
    one = first_member(nodes, one), other = first_member(nodes, other);
    nodes[one > other ? one : other].region = one < other ? one : other;
}

OrtStatus *form_regions(graph *self) {
    /* Stages hold the entries of their translated nodes. One that is full takes no more. */
    int64_t *stages = calloc(2 * (size_t)self->node_count + 2, sizeof *stages);
    if (!stages)
        return out_of_memory();
    int64_t *entries = stages + self->node_count;
    for (int64_t index = 0; index < self->node_count; index++) {
        node *member = &self->nodes[index];
        stages[index] = earliest_stage(self, member, stages);
        if (member->declined)
            continue;
        const int64_t needed = entries_of(self, member);
        while (entries[stages[index]] &&
               entries[stages[index]] + needed > HEDDLE_SEQUENCE_MAX_ENTRIES)
            stages[index]++;
        entries[stages[index]] += needed;
        member->region = index;
        for (size_t i = 0; i < member->input_count; i++) {
            const int64_t maker = maker_of(self, member, i);
            if (maker != NONE && !self->nodes[maker].declined && stages[maker] == stages[index])
                join(self->nodes, maker, index);
        }
    }
    for (int64_t index = 0; index < self->node_count; index++)
        if (!self->nodes[index].declined)
            self->nodes[index].region = first_member(self->nodes, index);
    free(stages);
    return NULL;
}
