/* A region is one node to ONNX Runtime, and one sequence to Heddle.
 *
 * ONNX Runtime keeps the weights and passes them to each run, at addresses that last as long as the
 * session. So the sequence is built in the first run, and copies none of them. That run also brings
 * the thread pool on which they are packed. */
#ifndef PROVIDER_REGION_H
#define PROVIDER_REGION_H

#include "fallback.h"
#include "plan_cache.h"
#include "settings.h"

/* One of the fused node's inputs. */
typedef struct {
    heddle_value value; /* in the graph */
    size_t place;       /* among the fused node's inputs */
    bool known;         /* a plan depends on its numbers */
    void *copy;         /* of a constant that is not aligned */
} region_input;

typedef struct region {
    ort_node_compute_info interface;
    const graph *graph;
    const settings *settings;
    int64_t first_node; /* which is what its nodes have as their `region` */

    region_input *inputs, *constants;
    heddle_value *outputs;
    size_t input_count, constant_count, output_count;

    pthread_mutex_t building;
    heddle_sequence *_Atomic sequence;
    plan_cache plans;
    fallback fallback;
    bool falls_back; /* when its sequence cannot run */

    struct region *next; /* in the provider's list */
} region;

/* For the node into which ONNX Runtime has fused the `members` of a region. Even after a failure,
 * the result must be freed. */
OrtStatus *create_region(graph *owner, const OrtGraph *members, const OrtNode *fused,
                         const settings *options, region **result);
void free_region(region *self);

/* Builds the sequence unless that is done. */
OrtStatus *build_sequence(region *self, const OrtKernelContext *context);

OrtStatus *read_region_input(const region *self, const OrtKernelContext *context,
                             const region_input *which, heddle_tensor *tensor);

OrtStatus *run_region(region *self, OrtKernelContext *context);

#endif
