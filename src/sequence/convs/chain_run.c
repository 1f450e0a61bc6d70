/* Running a chain. */
#include "base/parallel.h"
#include "sequence/convs/chain.h"
#include "sequence/nodes/pointwise.h"

static int64_t image_floats(hd_link_image image) {
    return image.rows * image.row_floats;
}

static void run_pointwise(const hd_step_job *of_chain, heddle_range elements, float *window) {
    const hd_chain *chain = of_chain->settings;
    hd_step_job job = *of_chain;
    job.step = &chain->pointwise;
    job.settings = chain->pointwise.settings;
    job.result = window;
    hd_run_pointwise_part(&job, elements);
}

static void run_part(const void *argument, int64_t task, int worker) {
    const hd_step_job *job = argument;
    const hd_chain *chain = job->settings;
    const int64_t last = chain->link_count - 1, image = task / chain->parts;
    const int64_t in_source = image * image_floats(chain->links->source);
    const int64_t in_result = image * image_floats(chain->links[last].result);
    const float *addend = job->operands[HD_ADDEND];
    char *own = hd_own_scratch(job, worker);
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace = own + chain->windows[last];
    context.workspace_bytes = (size_t)(job->step->worker_bytes - chain->windows[last]);

    const hd_piece *piece = &chain->pieces[task % chain->parts * chain->bands * chain->link_count];
    for (int64_t band = 0; band < chain->bands; band++) {
        const float *source =
            chain->links->layer ? (const float *)job->operands[0] + in_source : NULL;
        for (int64_t link = 0; link <= last; link++, piece++) {
            float *result = link == last ? (float *)job->result + in_result
                                         : (float *)(own + chain->windows[link]);
            memmove(result, result + piece->kept_from, (size_t)piece->kept * sizeof(float));
            if (piece->conv.plan) {
                const hd_conv_tensors tensors = {
                    .source = source + piece->source,
                    .addend = link == last && addend ? addend + in_result + piece->result : NULL,
                    .result = result + piece->result};
                hd_run_conv(chain->links[link].layer, &piece->conv, &tensors, &context);
            } else if (piece->count) {
                run_pointwise(job, (heddle_range){in_source + piece->source, piece->count},
                              result + piece->result);
            }
            source = result;
        }
    }
}

void hd_run_chain(const hd_step_job *job) {
    const hd_chain *chain = job->settings;
    hd_parallel_for(job->context, job->target->threads, chain->links->problem.batch * chain->parts,
                    run_part, job);
}
