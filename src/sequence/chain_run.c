/* Running a chain. */
#include "sequence/chain.h"

#include "base/arithmetic.h"
#include "base/parallel.h"

#include <string.h>

typedef struct {
    const hd_chain *chain;
    const float *source, *addend;
    float *result;
    char *scratch;
} chain_job;

static int64_t image_floats(const hd_tensor *tensor) {
    return tensor->shape.channels * tensor->shape.height * tensor->shape.width;
}

static void run_part(const void *argument, int64_t task, int worker) {
    const chain_job *job = argument;
    const hd_chain *chain = job->chain;
    const int64_t last = chain->link_count - 1, image = task / chain->parts;
    const int64_t in_result = image * image_floats(chain->links[last].result);
    char *own = job->scratch + worker * chain->worker_bytes;
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace = own + chain->windows[last];
    context.workspace_bytes = (size_t)(chain->worker_bytes - chain->windows[last]);

    const hd_piece *piece = &chain->pieces[task % chain->parts * chain->bands * chain->link_count];
    for (int64_t band = 0; band < chain->bands; band++) {
        const float *source = job->source + image * image_floats(chain->links[0].source);
        for (int64_t link = 0; link <= last; link++, piece++) {
            float *result =
                link == last ? job->result + in_result : (float *)(own + chain->windows[link]);
            const float *addend =
                link == last && job->addend ? job->addend + in_result + piece->result : NULL;
            memmove(result, result + piece->kept_from, (size_t)piece->kept * sizeof(float));
            if (piece->conv.plan)
                hd_run_conv(&piece->conv, source + piece->source, addend, result + piece->result,
                            &context);
            source = result;
        }
    }
}

void hd_run_chain(const hd_chain *chain, const float *source, const float *addend, float *result,
                  const hd_target *target, const heddle_context *context) {
    chain_job job = {chain, source, addend, .scratch = context->workspace};
    job.result = result;
    const int64_t tasks = chain->links[0].source->shape.batch * chain->parts;
    hd_parallel_for(context, target->threads, tasks, run_part, &job);
}
