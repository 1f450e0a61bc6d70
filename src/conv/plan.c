/* What convolution adds to the choice among solvers: the forms of the weights, reproducible sums,
 * and an exact twin for masks and counters. */
#include "conv/plan.h"

#include "base/memory.h"
#include "conv/cpu/limits.h"
#include "conv/cuda/plan.h"
#include "conv/parameters.h"
#include "conv/problem.h"
#include "conv/reductions/reductions.h"
#include "conv/reproducible.h"

#include <stdio.h>
#include <string.h>

/* ---- Candidates ---- */

/* Waking threads sometimes takes far longer than usual, so they must promise a clear gain. */
static const double risk_of_threads = 0.1;

const char *hd_conv_form_declines(const hd_conv_search *search, hd_form form) {
    const hd_target *target = search->target;
    if (search->standard && hd_packing_of(form).split != search->standard->packing.split &&
        search->conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        return "would round differently from the products that reproducible plans take";
    if (search->forms && !(search->forms & hd_just(form)))
        return "needs the weights packed in a form that the sequence does not hold";
    if (target->max_packed_bytes != SIZE_MAX &&
        search->conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS &&
        (size_t)hd_form_bytes(search->conv, target->simd, form) > target->max_packed_bytes)
        return "needs larger packed weights than max_packed_bytes allows";
    return NULL;
}

void hd_conv_note_form(const hd_conv_search *search, hd_form form, double cycles) {
    double *least = &((heddle_conv_plan *)search->base->plan)->form_cycles[form];
    if (*least == 0 || cycles < *least)
        *least = cycles;
}

void hd_conv_offer(const hd_conv_search *search, hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const hd_form form = hd_form_of(candidate->packing);
    const char *declined = hd_conv_form_declines(search, form);
    if (*search->refusal)
        *search->refusal = declined;
    if (declined)
        return;

    int64_t bytes = hd_plus(hd_wide_parameter_bytes(conv), candidate->shared_bytes);
    hd_reserve(&bytes, candidate->workers, candidate->worker_bytes);
    if (conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS && !conv->packed_weights) {
        hd_reserve(&bytes, hd_form_bytes(conv, search->target->simd, form), 1);
        candidate->cycles += hd_form_cycles(conv, search->target, form);
    }
    candidate->workspace_bytes = (int64_t)hd_workspace_bytes(bytes);
    candidate->risk = candidate->workers > 1 ? risk_of_threads : 0;

    hd_candidate whole = candidate->base;
    hd_add_up(&whole, candidate->children);
    if ((size_t)whole.workspace_bytes <= search->target->max_workspace_bytes)
        hd_conv_note_form(search, form, whole.cycles);
    hd_offer(search->base, &candidate->base);
}

const char *hd_conv_propose(hd_search *search) {
    if (search->device->on_gpu)
        return hd_gpu_conv_propose(search);
    const heddle_conv_plan *plan = (const heddle_conv_plan *)search->plan;
    const hd_conv_narrowing *narrowing = &plan->request.narrowing;
    if (narrowing->exactness != HD_ORDINARY_VALUES && !search->solver->exact)
        return "is not exact on masks and counters";
    if (narrowing->unheard >> (search->solver - hd_conv_solvers(plan->conv.pass).first) & 1)
        return "does not suit the parent plan";
    const hd_conv_method *method = hd_conv_method_of(search->solver);
    const char *declined = method->takes_16_bits ? hd_cpu_declines_views(&plan->conv)
                                                 : hd_cpu_declines_tensors(&plan->conv);
    if (declined)
        return declined;
    const char *refusal = "has no candidate";
    const hd_conv_search own = {&plan->conv,
                                &search->device->target,
                                search->solver,
                                search,
                                &refusal,
                                narrowing->forms,
                                plan->standard.solver ? &plan->standard : NULL};
    declined = own.standard ? hd_conv_propose_like(&own) : method->propose(&own);
    return declined ? declined : refusal;
}

/* ---- Choosing ---- */

/* A plan on the stack, which is made only to be looked at. */
static heddle_conv_plan draft_of(const hd_conv_request *request) {
    return (heddle_conv_plan){.base.operation = &hd_conv_operation, .request = *request};
}

/* A draft's choice can be read afterwards, but not its children. */
static heddle_status close_draft(heddle_conv_plan *draft, heddle_status status) {
    hd_release_children(draft->chosen.children);
    draft->chosen.children = NULL;
    return status;
}

static heddle_status choose_standard(heddle_conv_plan *plan, bool as_channels_last) {
    heddle_conv_plan draft = draft_of(&plan->request);
    draft.conv = plan->conv;
    hd_conv_standardize(&draft.conv, &draft.request.device.target);
    if (as_channels_last)
        hd_assume_channels_last(&draft.conv);
    HD_TRY(close_draft(&draft, hd_choose(&draft.base)));
    plan->standard = draft.chosen;
    return HEDDLE_OK;
}

/* Both layouts get the same bits, unless a reduction must transpose one of them. */
static heddle_status find_standard(heddle_conv_plan *plan) {
    const hd_conv *conv = &plan->conv;
    const bool both =
        !conv->channels_last && conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS && !hd_has_planes(conv);
    const heddle_status status = choose_standard(plan, both);
    const bool transposes = status == HEDDLE_OK ? hd_is_reduction(plan->standard.solver) ||
                                                      plan->standard.packing.order == HD_PACK_SPLIT
                                                : status == HEDDLE_UNSUPPORTED;
    return both && transposes ? choose_standard(plan, false) : status;
}

static heddle_status choose_for_geometry(heddle_conv_plan *plan) {
    if (plan->request.device.target.reproducible && !plan->standard.solver)
        HD_TRY(find_standard(plan));
    HD_TRY(hd_choose(&plan->base));
    plan->target = hd_planned_device(&plan->base).target;
    return HEDDLE_OK;
}

static heddle_status choose_for(heddle_conv_plan *plan, hd_conv_problem problem) {
    plan->problem = problem;
    plan->conv = hd_conv_geometry(&problem, &plan->request.device.target.cpu);
    plan->conv.batch = hd_max(plan->conv.batch, 1); /* an empty batch is planned, but never run */
    return hd_gpu_of(&plan->base) ? hd_gpu_conv_choose(plan) : choose_for_geometry(plan);
}

static heddle_status choose(heddle_conv_plan *plan) {
    hd_conv_problem problem = hd_conv_generalize(&plan->request.problem);
    hd_conv_set_pitches(&problem, plan->request.pitches);
    return choose_for(plan, problem);
}

/* For a request that has no plan: names the cap on packed weights, if that is the cause. */
static heddle_status blame_packed_cap(const hd_conv_request *request) {
    heddle_conv_plan draft = draft_of(request);
    draft.request.device.target.max_packed_bytes = SIZE_MAX;
    HD_TRY(close_draft(&draft, choose(&draft)));
    draft = draft_of(&draft.request);
    draft.request.device.target.reproducible = false; /* which would hide other solvers' forms */
    HD_TRY(close_draft(&draft, choose(&draft)));
    int64_t least = HD_HUGE;
    for (hd_form form = 0; form < HD_FORMS; form++)
        if (draft.form_cycles[form] > 0)
            least = hd_min(least, hd_form_bytes(&draft.conv, draft.target.simd, form));
    return hd_refuse_packed_cap(&request->device.target, least);
}

heddle_status hd_conv_narrow(const hd_conv_request *request, hd_conv_narrowing narrowing,
                             heddle_conv_plan **plan) {
    hd_conv_request narrowed;
    memcpy(&narrowed, request, sizeof narrowed); /* with its padding, as it is a key */
    narrowed.narrowing = narrowing;
    narrowed.narrowing.untuned = true;
    return hd_plan_model(&hd_conv_operation, &narrowed, (void *)plan);
}

heddle_status hd_conv_plan_pitched(const heddle_conv_plan *dense, hd_conv_pitches pitches,
                                   heddle_conv_plan **plan) {
    hd_conv_request request;
    memcpy(&request, &dense->request, sizeof request);
    request.pitches = pitches;
    if (dense->base.origin == HD_TUNED)
        request.narrowing.forms = hd_just(hd_form_of(dense->chosen.packing));
    return hd_conv_narrow(&request, request.narrowing, plan);
}

static heddle_status allocate(heddle_conv_pass pass, const hd_device *device,
                              hd_conv_narrowing narrowing, heddle_conv_plan **plan) {
    const hd_conv_request request = {{.pass = pass}, *device, .narrowing = narrowing};
    hd_plan *made = NULL;
    const heddle_status status = hd_plan_allocate(&hd_conv_operation, &request, &made);
    *plan = (heddle_conv_plan *)made;
    return status;
}

static heddle_status keep_if_chosen(heddle_conv_plan **plan, heddle_status status) {
    if (status != HEDDLE_OK) {
        heddle_conv_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

heddle_status hd_conv_plan_general(const hd_conv_problem *problem, const hd_device *device,
                                   hd_conv_narrowing narrowing, heddle_conv_plan **plan) {
    HD_TRY(allocate(problem->pass, device, narrowing, plan));
    return keep_if_chosen(plan, choose_for(*plan, *problem));
}

heddle_status hd_conv_plan_child(const hd_conv *conv, const hd_device *device,
                                 hd_conv_narrowing narrowing, heddle_conv_plan **plan) {
    HD_TRY(allocate(conv->pass, device, narrowing, plan));
    heddle_conv_plan *child = *plan;
    child->conv = *conv;
    heddle_status status = choose_for_geometry(child);
    if (status == HEDDLE_UNSUPPORTED && hd_least_workspace(&child->base) < SIZE_MAX) {
        child->request.device.target.max_workspace_bytes = hd_least_workspace(&child->base);
        status = choose_for_geometry(child);
    }
    return keep_if_chosen(plan, status);
}

/* ---- The exact twin ---- */

/* Tuning may choose any rival, so one that is not exact is enough to need a twin. */
static heddle_status add_twin(heddle_conv_plan *plan) {
    const hd_solvers solvers = hd_conv_solvers(plan->conv.pass);
    for (size_t i = 0; i < solvers.count && !*plan->target.algorithm; i++) {
        const char *declined = plan->base.rivals[i].declined;
        plan->needs_twin |= !solvers.first[i].exact && (!declined || declined == hd_clearly_slower);
    }
    if (!plan->needs_twin)
        return HEDDLE_OK;
    heddle_conv_plan *twin = NULL;
    heddle_status status =
        hd_conv_narrow(&plan->request, (hd_conv_narrowing){.exactness = HD_WHOLE_WEIGHTS}, &twin);
    if (status != HEDDLE_OK)
        return status == HEDDLE_UNSUPPORTED ? HEDDLE_OK : status;
    status = hd_add_child(&plan->base.exact_twin,
                          &(hd_child){&twin->base, .role = "in its place, on masks and counters"});
    heddle_conv_plan_free(twin);
    hd_plan_take(&plan->base, &plan->chosen.base);
    return status;
}

heddle_status hd_conv_plan_for_values(hd_exactness exactness, const heddle_conv_plan **plan) {
    if (exactness == HD_ORDINARY_VALUES || !hd_conv_judges_values(*plan))
        return HEDDLE_OK;
    if (hd_conv_twin(*plan)) {
        *plan = hd_conv_twin(*plan);
        return HEDDLE_OK;
    }
    heddle_conv_plan draft = draft_of(&(*plan)->request); /* for the message of its failure */
    draft.request.narrowing = (hd_conv_narrowing){.exactness = exactness};
    close_draft(&draft, choose(&draft));
    char cause[HD_MESSAGE_BYTES];
    snprintf(cause, sizeof cause, "%s", heddle_error_message());
    return HD_FAIL(HEDDLE_UNSUPPORTED, "%s, which needs an exact algorithm: %s",
                   hd_exactness_reason(exactness), cause);
}

/* ---- The whole ---- */

heddle_status hd_conv_make_plan(hd_plan *base) {
    heddle_conv_plan *plan = (heddle_conv_plan *)base;
    if (hd_gpu_of(base))
        return choose(plan);
    if (plan->request.problem.float32_parameters)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "float32_parameters is set, but is for GPUs only");
    const heddle_status status = choose(plan);
    if (status == HEDDLE_UNSUPPORTED && hd_target_of(base)->max_packed_bytes != SIZE_MAX)
        return blame_packed_cap(&plan->request);
    HD_TRY(status);
    return add_twin(plan);
}

heddle_status heddle_conv_plan_create(const heddle_conv_problem *problem,
                                      const heddle_plan_options *options, heddle_conv_plan **plan) {
    return hd_plan_create(&hd_conv_operation, problem, options, plan);
}

void heddle_conv_plan_free(heddle_conv_plan *plan) {
    hd_plan_release((hd_plan *)plan);
}

const char *heddle_conv_plan_algorithm(const heddle_conv_plan *plan) {
    return hd_plan_algorithm((const hd_plan *)plan);
}

size_t heddle_conv_plan_workspace_bytes(const heddle_conv_plan *plan) {
    return hd_plan_workspace_bytes((const hd_plan *)plan);
}

heddle_status heddle_conv_plan_explain(const heddle_conv_plan *plan,
                                       heddle_explanation **explanation) {
    return hd_plan_explain((const hd_plan *)plan, explanation);
}
