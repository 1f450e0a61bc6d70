/* The direct weight gradient by split products, whose depth is a block of pixels. The left operand
 * must be transposed, so that is dy, which is split once for all taps. The right one is the source
 * under each tap in turn. A task's sums are thus [destination][tap][source] until it ends. */
#include "conv/cpu/gradient/gradient.h"

#include "base/parallel.h"
#include "conv/cpu/split/split.h"
#include "layout/convert.h"
#include "layout/transpose.h"
#include "matmul/split_matrices.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BLOCK = 512,
    MOST_SLICE = 512,
    MOST_SLICE_FLOATS = 1 << 19,
};

/* ---- Running ---- */

/* A block of pixels, for one slice. */
typedef struct {
    const hd_conv_job *job;
    const hd_split_kernel *kernel;
    const hd_slice *slice;
    int worker;
    int64_t pixels;
    int64_t images[MOST_BLOCK];
    int32_t cells[MOST_BLOCK][HD_MAX_RANK];
    int64_t places[MOST_BLOCK]; /* of the tensor at hand; -1 in the padding */
} block;

static void list_pixels(block *b, heddle_range pixels) {
    const hd_axis *axes = b->job->conv->axes;
    int64_t image = pixels.first, cell[HD_MAX_RANK];
    for (int i = HD_MAX_RANK - 1; i >= 0; image /= axes[i--].cells)
        cell[i] = image % axes[i].cells;
    b->pixels = pixels.count;
    for (int64_t n = 0; n < pixels.count; n++) {
        const hd_view *view = &b->job->conv->destination;
        b->images[n] = image;
        b->places[n] =
            cell[HD_DEPTH] * view->plane + hd_offset(view, image, cell[HD_HEIGHT], cell[HD_WIDTH]);
        int i = HD_MAX_RANK - 1;
        for (int axis = 0; axis < HD_MAX_RANK; axis++)
            b->cells[n][axis] = (int32_t)cell[axis];
        for (; i >= 0 && ++cell[i] == axes[i].cells; i--)
            cell[i] = 0;
        image += i < 0;
    }
}

static void find_tap(block *b, int64_t tap) {
    const hd_conv *conv = b->job->conv;
    int64_t origins[HD_MAX_RANK];
    for (int i = HD_MAX_RANK - 1; i >= 0; tap /= conv->axes[i--].kernel)
        origins[i] = conv->axes[i].reach_first + tap % conv->axes[i].kernel * conv->axes[i].spacing;
    for (int64_t n = 0; n < b->pixels; n++) {
        const int64_t z = b->cells[n][HD_DEPTH] * conv->planes.step + origins[HD_DEPTH];
        const int64_t y = b->cells[n][HD_HEIGHT] * conv->rows.step + origins[HD_HEIGHT];
        const int64_t x = b->cells[n][HD_WIDTH] * conv->columns.step + origins[HD_WIDTH];
        b->places[n] = hd_inside(z, conv->planes.source) && hd_inside(y, conv->rows.source) &&
                               hd_inside(x, conv->columns.source)
                           ? z * conv->source.plane + hd_offset(&conv->source, b->images[n], y, x)
                           : -1;
    }
}

/* A chunk of the pixels, with up to 32 of these channels from the one numbered `done` on. */
static hd_lines lines_of(const block *b, const void *tensor, int64_t chunk, heddle_range channels,
                         int64_t done) {
    const hd_view *view = &b->job->conv->source;
    return (hd_lines){view->dtype, hd_min(HD_CHUNK, b->pixels - chunk * HD_CHUNK),
                      hd_min(HD_SPLIT_WIDTH, channels.count - done),
                      (const char *)tensor + (channels.first + done) * hd_element_bytes(view),
                      .places = b->places + chunk * HD_CHUNK};
}

static void add_to_bias(const block *b, const hd_lines *dy, double *bias) {
    float rows[HD_CHUNK][HD_SPLIT_WIDTH] = {{0}};
    for (int64_t i = 0; i < dy->count; i++)
        HD_KERNELS_FOR(hd_convert, b->job->isa)
            ->widen(dy->dtype, (const char *)dy->first + dy->places[i] * hd_dtype_bytes(dy->dtype),
                    NULL, rows[i], dy->length);
    HD_KERNELS_FOR(hd_gradient, b->job->isa)
        ->add_rows(rows[0], HD_SPLIT_WIDTH, dy->count, dy->length, bias);
}

static void split_dy(const block *b, hd_split_matrix to) {
    const hd_conv_job *job = b->job;
    heddle_range channels = b->slice->destinations;
    channels.first += b->slice->group * job->conv->destination_channels;
    for (int64_t chunk = 0; chunk < hd_chunks(b->pixels); chunk++) {
        for (int64_t done = 0; done < channels.count; done += HD_SPLIT_WIDTH) {
            const hd_lines dy = lines_of(b, job->dy, chunk, channels, done);
            if (job->dweight)
                b->kernel->operands->split_left_transposed(
                    b->kernel->pieces, &dy,
                    hd_from_row(hd_from_chunk(to, b->kernel->pieces, chunk), done));
            if (b->slice->bias)
                add_to_bias(b, &dy, b->slice->bias + done);
        }
    }
}

static void add_block(block *b) {
    const hd_conv_job *job = b->job;
    const hd_conv *conv = job->conv;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    heddle_range sources = b->slice->sources;
    sources.first += b->slice->group * conv->source_channels;
    char *panels = hd_worker_scratch(job, b->worker, blocking->panels_at);
    hd_split_product product = hd_empty_split_product(b->kernel);
    product.rows = b->slice->destinations.count;
    product.chunks = hd_chunks(b->pixels);
    product.left = (hd_split_matrix){hd_worker_scratch(job, b->worker, blocking->matrix_at),
                                     hd_piece_bytes(product.rows)};
    hd_use_split_right(b->kernel, panels, b->pixels, sources.count, &product);
    split_dy(b, product.left);
    for (int64_t tap = 0; job->dweight && tap < conv->taps; tap++) {
        find_tap(b, tap);
        for (int64_t chunk = 0; chunk < product.chunks; chunk++) {
            for (int64_t done = 0; done < sources.count; done += HD_SPLIT_WIDTH) {
                const hd_lines x = lines_of(b, job->source, chunk, sources, done);
                b->kernel->operands->split_right(b->kernel->pieces, &x,
                                                 panels + chunk * product.chunk_bytes +
                                                     done / HD_SPLIT_WIDTH * product.panel_bytes);
            }
        }
        hd_multiply_split(b->kernel, product, b->slice->weights.sums + tap * sources.count,
                          conv->taps * sources.count, true);
    }
    hd_count_additions(&b->slice->weights, 1);
}

/* Into the panels that a slice should have. */
static void transpose_sums(const hd_conv_job *job, hd_slice *slice, float *scratch) {
    const hd_conv *conv = job->conv;
    const int64_t rows = conv->taps * slice->sources.count;
    hd_close_long_sums(&slice->weights);
    slice->weights.totals = NULL;
    for (int64_t done = 0; done < slice->destinations.count; done += hd_panel_width(conv)) {
        const hd_panel panel = hd_panel_at(conv, slice->group, slice->destinations.first + done);
        float *sums = hd_slice_panel(conv, slice, &panel);
        memcpy(scratch, sums, (size_t)(panel.channels * rows) * sizeof(float));
        HD_KERNELS_FOR(hd_transpose, job->isa)
            ->transpose(scratch, rows, panel.channels, rows, sums, panel.width);
    }
}

static void run_task(const void *argument, int64_t task, int worker) {
    const hd_conv_job *job = argument;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    hd_slice slice = hd_slice_of_task(job, task, worker);
    if (!job->dweight && !slice.bias)
        return;
    block b;
    b.job = job;
    b.kernel = hd_split_kernel_for(&job->target->cpu, job->plan->solver->variant);
    b.slice = &slice;
    b.worker = worker;
    hd_clear_slice(job, &slice);
    const heddle_range bands =
        heddle_split_evenly(blocking->bands.count, blocking->parts, slice.part);
    for (int64_t band = bands.first; band < bands.first + bands.count; band++) {
        list_pixels(&b, hd_band_cells(job->conv, &blocking->bands, band));
        add_block(&b);
    }
    if (job->dweight)
        transpose_sums(job, &slice, hd_worker_scratch(job, worker, blocking->scratch_at));
    hd_finish_slice(job, &slice);
}

static void run(const hd_conv_job *job) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    hd_parallel_for(job->context, job->plan->workers,
                    blocking->parts * hd_slice_count(job->conv, blocking), run_task, job);
    hd_finish_gradients(job);
}

/* ---- Planning ---- */

static double estimate(const hd_conv_search *search, const hd_split_kernel *kernel,
                       const hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_gradient_blocking *blocking = &candidate->gradient;
    const hd_factor_table *f = &hd_factors;
    const int workers = candidate->workers;
    const int64_t slices = hd_slice_count(conv, blocking), chunks = hd_chunks(blocking->block);
    const int64_t destinations = hd_min(blocking->destinations, conv->destination_channels);
    const double taps = (double)conv->taps, pixels = (double)blocking->block;

    /* One block of the largest slice. */
    const double dy_bytes =
        (double)hd_split_panels_bytes(kernel->pieces, blocking->block, destinations);
    const double x_bytes =
        (double)hd_split_panels_bytes(kernel->pieces, blocking->block, blocking->sources);
    const double sums = (double)blocking->slice_floats * sizeof(float);
    const double arithmetic =
        (2 * dy_bytes + taps * x_bytes) / HD_LINE_BYTES * f->split_line +
        taps * (hd_split_cycles(kernel, destinations, blocking->sources, chunks, 1) +
                pixels * f->direct_entry + 2 * f->product_call);
    const double all = (double)hd_source_bytes(conv) + (double)hd_destination_bytes(conv);
    const double bytes = pixels * (double)hd_element_bytes(&conv->source);
    const double read = hd_slice_bytes_read(conv, blocking, bytes * (double)blocking->sources,
                                            bytes * (double)destinations);
    const double own = sums + dy_bytes + x_bytes + read;
    const double transfers = (read * f->split_read * hd_l2_misses(target, all / workers + own) +
                              own * f->split_again * hd_l2_misses(target, own)) *
                             hd_byte_costs_of(target, workers, all).far;

    const int64_t tasks = blocking->parts * slices, blocks = blocking->bands.count;
    const double cycles = (double)slices * (double)blocks * (arithmetic + transfers) +
                          (double)tasks * sums / HD_LINE_BYTES * 2 * f->slab_transposition;
    return hd_loop_cycles(
               target, cycles, tasks,
               hd_unevenness(hd_divide_up(blocks, blocking->parts), blocking->parts, blocks),
               workers) +
           hd_finishing_cycles(conv, target, candidate, hd_finishing_tasks(conv, workers));
}

static void offer_parts(const hd_conv_search *search, int workers, hd_gradient_blocking own) {
    const hd_conv *conv = search->conv;
    const hd_split_kernel *kernel =
        hd_split_kernel_for(&search->target->cpu, search->solver->variant);
    const int64_t slices = hd_slice_count(conv, &own);
    for (int sharing = 0; sharing < HD_SHARINGS; sharing++) {
        const int64_t parts = hd_part_count(slices, workers, own.bands.count, sharing);
        if (parts <= own.parts)
            continue;
        own.parts = parts;
        own.private_sums = parts == 1;
        hd_conv_candidate candidate = {.workers = (int)hd_min(workers, parts * slices),
                                       .gradient = own};
        hd_gradient_blocking *blocking = &candidate.gradient;
        int64_t *bytes = &candidate.worker_bytes;
        hd_plan_slices(conv, search->target, hd_divide_up(own.bands.count, parts), &candidate);
        blocking->matrix_at = hd_reserve(
            bytes, hd_split_matrix_bytes(kernel->pieces, own.destinations, own.block), 1);
        blocking->panels_at =
            hd_reserve(bytes, hd_split_panels_bytes(kernel->pieces, own.block, own.sources), 1);
        blocking->scratch_at =
            hd_reserve(bytes, conv->taps * own.sources * hd_panel_width(conv), sizeof(float));
        candidate.cycles = estimate(search, kernel, &candidate);
        hd_conv_offer(search, &candidate);
    }
}

static void offer_slices(const hd_conv_search *search, int workers) {
    const hd_conv *conv = search->conv;
    const int64_t width = hd_panel_width(conv);
    hd_gradient_blocking blocking = {
        .block = hd_round_up(hd_even_block(hd_cells(conv), MOST_BLOCK), HD_CHUNK)};
    blocking.bands =
        (hd_bands){blocking.block, hd_divide_up(hd_cells(conv), blocking.block), .slices = 1};
    for (int64_t sources = HD_CHUNK;
         sources <= MOST_SLICE && sources < hd_max(2 * conv->source_channels, HD_CHUNK + 1);
         sources *= 2) {
        blocking.sources =
            hd_min(hd_round_up(hd_even_block(conv->source_channels, sources), HD_CHUNK),
                   conv->source_channels);
        for (int64_t most = width;
             most <= MOST_SLICE && most < hd_max(2 * conv->destination_channels, width + 1);
             most *= 2) {
            blocking.destinations =
                hd_round_up(hd_even_block(conv->destination_channels, most), width);
            if (conv->taps * blocking.sources * blocking.destinations <= MOST_SLICE_FLOATS)
                offer_parts(search, workers, blocking);
        }
    }
}

static const char *propose(const hd_conv_search *search) {
    const char *declined = hd_pieces_decline(search);
    if (declined)
        return declined;
    const double work =
        (double)hd_cells(search->conv) * (double)hd_plain_weight_bytes(search->conv) / 64;
    for (int workers = hd_most_workers(search->target, work); workers;
         workers = hd_fewer_workers(workers, work))
        offer_slices(search, workers);
    return NULL;
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_gradient_blocking *blocking = &plan->gradient;
    const hd_split_kernel *kernel = hd_split_kernel_for(&target->cpu, plan->solver->variant);
    hd_explain_section(explanation, "blocking");
    hd_explain_pieces(kernel, explanation);
    hd_explain_value(explanation, "pixels_per_block", blocking->block);
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(
        explanation, "dy_block_bytes",
        hd_split_matrix_bytes(kernel->pieces, blocking->destinations, blocking->block), false);
    hd_explain_working_set(
        explanation, "source_block_bytes",
        hd_split_panels_bytes(kernel->pieces, blocking->block, blocking->sources), false);
    hd_explain_slices(conv, plan, explanation);
}

const hd_conv_method hd_split_products_gradient_method = {propose, run, explain, hd_list_slices,
                                                          .takes_16_bits = true};
