/* Finding chains. */
#include "sequence/convs/chain.h"
#include "sequence/nodes/pointwise.h"

/* Layers with more arithmetic hide their transfers, and bands would spoil Winograd's tiles. */
static bool can_be_link(const hd_conv_layer *layer) {
    const heddle_conv_problem *p = &layer->problem;
    const heddle_conv_axis *rows = &p->height;
    const bool is_light = rows->kernel * p->width.kernel == 1 || p->in_channels / p->groups <= 4;
    return layer->weights && !layer->value->step->operands[2].storage && is_light &&
           (layer->rank == 0 || (layer->rank == 2 && p->pass == HEDDLE_CONV_FORWARD)) &&
           rows->dilation == 1 && rows->stride <= rows->kernel &&
           hd_min(rows->pad_before, rows->pad_after) >= 0 &&
           hd_max(rows->pad_before, rows->pad_after) < rows->kernel;
}

static int64_t weight_bytes(const hd_link *link) {
    return hd_tensor_bytes(&link->value->operands[1]->tensor);
}

static hd_link link_of(hd_conv_layer *layer) {
    hd_link link = {layer->value, layer, .problem = layer->problem};
    heddle_conv_problem *p = &link.problem;
    if (layer->rank == 0) {
        p->height.input = p->batch;
        p->batch = 1;
    }
    const bool forward = p->pass == HEDDLE_CONV_FORWARD;
    const hd_conv_pitches *pitches = &layer->pitches;
    const int64_t source = forward ? p->in_channels : p->out_channels;
    const int64_t result = forward ? p->out_channels : p->in_channels;
    link.source =
        (hd_link_image){p->height.input, p->width.input * hd_max(pitches->source, source)};
    link.result = (hd_link_image){hd_output_size(&p->height),
                                  hd_output_size(&p->width) * hd_max(pitches->destination, result)};
    return link;
}

/* Whether `next` alone reads the result of `link`, which is too large to stay in L2 beside it. */
static bool feeds(const hd_link *link, const hd_link *next, const hd_target *target) {
    const hd_value *between = link->value, *after = next->value;
    const int64_t bytes = hd_tensor_bytes(&between->tensor);
    const int64_t least_rows = 7; /* of a part, or the shared ones would cost more than is gained */
    const int64_t parts = hd_divide_up(target->threads, link->problem.batch);
    return between->step->next == after->step && after->operands[0] == between &&
           between->readers == 1 && !between->tail.addend &&
           hd_same_view(&after->step->operands[0], &between->tensor) &&
           between->tensor.storage->place == HD_IN_ARENA &&
           between->tensor.storage->bytes == bytes && link->problem.batch == next->problem.batch &&
           link->result.rows == next->source.rows && bytes > target->threads * target->l2 / 4 &&
           link->result.row_floats * (int64_t)sizeof(float) <= target->l2 / 8 &&
           next->result.rows >= parts * least_rows;
}

static void put_first(hd_chain *chain, hd_link link) {
    memmove(chain->links + 1, chain->links, (size_t)chain->link_count++ * sizeof link);
    chain->links[0] = link;
}

/* Its operands must leave the place of the chain's addend free. */
static void take_pointwise_source(hd_chain *chain, const hd_target *target) {
    const hd_link *first = chain->links;
    hd_link link = {first->value->operands[0], .problem = first->problem, .source = first->source,
                    .result = first->source};
    link.problem.height = (heddle_conv_axis){link.source.rows, 1, 1, 1, 0, 0};
    const hd_step *step = link.value->step;
    if (step && hd_is_pointwise_step(step) && !step->operands[HD_ADDEND].storage &&
        feeds(&link, first, target)) {
        chain->pointwise = *step;
        put_first(chain, link);
    }
}

/* Every band reads all the weights, so they must stay in L2 too. */
static void find_links(hd_conv_layer *last, const hd_target *target, hd_chain *chain) {
    int64_t weights = 0;
    for (hd_conv_layer *layer = last;
         layer && can_be_link(layer) && chain->link_count < HD_MAX_CHAINED_LAYERS;
         layer = layer->next) {
        const hd_link link = link_of(layer);
        weights += weight_bytes(&link);
        if (weights > target->l2 / 4 || (chain->link_count && !feeds(&link, chain->links, target)))
            break;
        put_first(chain, link);
    }
    if (chain->link_count)
        take_pointwise_source(chain, target);
}

/* The first link's step becomes the chain's. */
static void join_steps(hd_chain *chain) {
    hd_step *step = chain->links->value->step;
    for (hd_link *link = chain->links + 1; link < chain->links + chain->link_count; link++) {
        const hd_step *own = link->value->step;
        step->description.bytes += own->description.bytes - 2 * hd_tensor_bytes(&step->result);
        step->description.multiply_adds += own->multiply_adds;
        step->result = own->result;
        step->operands[HD_ADDEND] = own->operands[HD_ADDEND];
        step->overwritable = own->overwritable;
        step->next = own->next;
        link->value->step = step;
    }
    for (hd_link *link = chain->links; link < chain->links + chain->link_count; link++)
        if (link->layer)
            link->layer->chain = chain;
    step->description.algorithm = "chain";
    step->run = hd_run_chain;
    step->settings = chain;
}

heddle_status hd_link_chains(hd_schedule *schedule) {
    for (hd_conv_layer *layer = schedule->layers; layer; layer = layer->next) {
        hd_chain found = {.link_count = 0}, *chain = NULL;
        if (!layer->chain)
            find_links(layer, schedule->target, &found);
        if (found.link_count < 2)
            continue;
        HD_TRY(HD_TAKE(schedule->region, 1, &chain));
        *chain = found;
        join_steps(chain);
    }
    return HEDDLE_OK;
}
