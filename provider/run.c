/* One run of a region: find or make the plan for its inputs, and run that on ONNX Runtime's
 * threads.
 */
#include "region.h"

#include <stdlib.h>
#include <string.h>

/* ---- Threads ---- */

typedef struct {
    heddle_job *job;
    void *argument;
} bound_job;

static void do_job(void *argument, size_t index) {
    const bound_job *bound = argument;
    bound->job(bound->argument, (int)index);
}

typedef struct {
    const OrtKernelContext *context;
    OrtStatus *status; /* the first failure */
} runtime_pool;

static void share_jobs(void *argument, int count, heddle_job *job, void *job_argument) {
    runtime_pool *pool = argument;
    bound_job bound = {job, job_argument};
    if (!pool->status)
        pool->status =
            ort->KernelContext_ParallelFor(pool->context, do_job, (size_t)count, 0, &bound);
}

/* ---- A run ---- */

/* An input's part of a key is its rank, its sizes and, if it is known, its numbers. */
enum {
    KEY_WORDS_PER_INPUT = 1 + HEDDLE_MAX_AXES + HEDDLE_MAX_KNOWN_ELEMENTS
};

typedef struct {
    region *region;
    OrtKernelContext *context;
    heddle_context threads;
    heddle_tensor *tensors;
    const void **inputs;
    void **copies; /* of the inputs that a sequence cannot read where they are */
    void **outputs;
    int64_t *key;
    size_t key_words;
} run;

static OrtStatus *extend_key(run *self, const region_input *which, const heddle_tensor *tensor) {
    self->key[self->key_words++] = tensor->rank;
    for (int axis = 0; axis < tensor->rank; axis++)
        self->key[self->key_words++] = tensor->sizes[axis];
    const int64_t count = which->known ? element_count(tensor) : 0;
    if (count > HEDDLE_MAX_KNOWN_ELEMENTS)
        return failure(ORT_INVALID_ARGUMENT, "'%s' gives sizes, but has more than %d numbers",
                       self->region->graph->values[which->value].name, HEDDLE_MAX_KNOWN_ELEMENTS);
    const size_t bytes = heddle_dtype_bytes(tensor->dtype);
    for (int64_t i = 0; i < count; i++) {
        self->key[self->key_words] = 0;
        memcpy(&self->key[self->key_words++], (const char *)tensor->data + i * bytes, bytes);
    }
    return NULL;
}

static OrtStatus *copy_input(run *self, size_t place) {
    self->inputs[place] = self->copies[place] = move_to_copy(&self->tensors[place]);
    return self->copies[place] ? NULL : out_of_memory();
}

static OrtStatus *get_plan(run *self, cached_plan **held) {
    region *owner = self->region;
    for (size_t i = 0; i < owner->input_count; i++) {
        TRY(read_region_input(owner, self->context, &owner->inputs[i], &self->tensors[i]));
        TRY(extend_key(self, &owner->inputs[i], &self->tensors[i]));
        self->inputs[i] = self->tensors[i].data;
        if (!is_aligned(&self->tensors[i]))
            TRY(copy_input(self, i));
    }
    if ((*held = find_plan(&owner->plans, self->key, self->key_words)))
        return NULL;

    TRY(build_sequence(owner, self->context));
    const heddle_plan_options options = plan_options(owner->settings);
    heddle_sequence_plan *plan = NULL;
    TRY(from_heddle(heddle_sequence_plan_tensors(owner->sequence, self->tensors, &options,
                                                 &self->threads, &plan)));
    *held = keep_plan(&owner->plans, self->key, self->key_words, plan);
    return *held ? NULL : out_of_memory();
}

/* A caller may bind an output to an input's memory, to update a state in place. */
static OrtStatus *copy_inputs_under(run *self, const void *output, size_t bytes) {
    const uintptr_t start = (uintptr_t)output;
    for (size_t i = 0; i < self->region->input_count; i++) {
        const uintptr_t own = (uintptr_t)self->inputs[i];
        if (!self->copies[i] && own < start + bytes && start < own + byte_count(&self->tensors[i]))
            TRY(copy_input(self, i));
    }
    return NULL;
}

static OrtStatus *make_outputs(run *self, const heddle_sequence_plan *plan) {
    for (size_t i = 0; i < self->region->output_count; i++) {
        heddle_tensor tensor;
        OrtValue *output = NULL;
        TRY(from_heddle(heddle_sequence_plan_output(plan, (int64_t)i, &tensor)));
        TRY(ort->KernelContext_GetOutput(self->context, i, tensor.sizes, (size_t)tensor.rank,
                                         &output));
        TRY(ort->GetTensorMutableData(output, &self->outputs[i]));
        TRY(copy_inputs_under(self, self->outputs[i], byte_count(&tensor)));
    }
    return NULL;
}

static OrtStatus *profile(run *self, cached_plan *held) {
    double *seconds = calloc((size_t)step_count(held->plan) + 1, sizeof *seconds);
    if (!seconds)
        return out_of_memory();
    OrtStatus *status = from_heddle(
        heddle_sequence_profile(held->plan, self->inputs, self->outputs, &self->threads, seconds));
    pthread_mutex_lock(&self->region->plans.lock);
    free(held->seconds);
    held->seconds = seconds;
    pthread_mutex_unlock(&self->region->plans.lock);
    return status;
}

static OrtStatus *plan_and_run(run *self) {
    cached_plan *held = NULL;
    TRY(get_plan(self, &held));
    OrtStatus *status = make_outputs(self, held->plan);
    if (!status && self->region->settings->profile)
        status = profile(self, held);
    else if (!status)
        status = from_heddle(
            heddle_sequence_run_tensors(held->plan, self->inputs, self->outputs, &self->threads));
    release_plan(&self->region->plans, held);
    return status;
}

static OrtStatus *run_sequence(region *self, OrtKernelContext *context, runtime_pool *pool) {
    run call = {
        .region = self,
        .context = context,
        .threads = HEDDLE_CONTEXT_INIT,
        .tensors = reallocarray(NULL, self->input_count + 1, sizeof(heddle_tensor)),
        .inputs = reallocarray(NULL, self->input_count + 1, sizeof(void *)),
        .copies = calloc(self->input_count + 1, sizeof(void *)),
        .outputs = reallocarray(NULL, self->output_count, sizeof(void *)),
        .key = reallocarray(NULL, self->input_count * KEY_WORDS_PER_INPUT + 1, sizeof(int64_t))};
    call.threads.pool_function = share_jobs;
    call.threads.pool = pool;
    const bool allocated = call.tensors && call.inputs && call.copies && call.outputs && call.key;
    OrtStatus *status = allocated ? plan_and_run(&call) : out_of_memory();
    for (size_t i = 0; call.copies && i < self->input_count; i++)
        free(call.copies[i]);
    free(call.copies);
    free(call.tensors);
    free(call.inputs);
    free(call.outputs);
    free(call.key);
    return status;
}

/* If ONNX Runtime's kernels refuse the inputs too, Heddle's message stands. */
OrtStatus *run_region(region *self, OrtKernelContext *context) {
    runtime_pool pool = {.context = context};
    OrtStatus *status = run_sequence(self, context, &pool);
    if (pool.status ||
        (status && self->falls_back && succeeded(run_fallback(&self->fallback, context)))) {
        succeeded(status);
        return pool.status;
    }
    return status;
}
