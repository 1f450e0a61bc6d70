#include "sequence/convs/weight_forms.h"

#include "base/lock.h"
#include "sequence/convs/layer.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_PACKINGS = 3, /* of one layer, unless plans that exist read more */
    EARLY_SIZES = 3,   /* that may take any time to pack */
    MOST_SIZES = 4096, /* after so many, no form is added but those that a plan cannot do without */
};

/* A size after the first adds a form only if that saves this share of the layer's time, and wins
 * back the time of packing it within so many runs. */
static const double clear_gain = 0.05, runs_to_repay = 50;

/* A size after the early ones packs for at most this share of the time of one run. */
static const double packing_share = 0.3;

/* Packing into fresh pages, per byte, as measured on a Xeon with two threads. */
static const double packing_cycles = 1;

/* A size that is planned again sees only the packings that it saw before, and so keeps its bits. */
typedef struct hd_planned_size {
    uint64_t hash; /* of the layers' sizes and the target */
    int64_t packings_made;
} planned_size;

/* One layer's forms, over all its convolutions. */
typedef struct {
    const hd_conv_layer *layer;
    hd_form_set usable, favourites; /* by all of them; of the plans that they have */
    double cycles[HD_FORMS];
    int64_t bytes[HD_FORMS];
    bool bound; /* to its favourites, as it is tuned or reproducible */

    int64_t packings_seen;
    hd_form_set held, to_pack;
} layer_forms;

typedef struct {
    heddle_sequence *sequence;
    const hd_target *target;
    const heddle_context *context;
    int64_t cap;
    layer_forms *layers, *end;
} chooser;

/* ---- One layer ---- */

/* A convolution's own choice ranks first, even where tuning has overruled the estimates. */
static double cycles_in(const heddle_conv_plan *plan, hd_form form) {
    const double own = plan->chosen.cycles;
    if (form == hd_form_of(plan->chosen.packing))
        return own;
    return plan->form_cycles[form] > 0 ? fmax(plan->form_cycles[form], 1.001 * own) : INFINITY;
}

static layer_forms list_forms(const hd_conv_layer *layer) {
    layer_forms forms = {.layer = layer};
    const heddle_conv_plan *plan = layer->convs->plan;
    for (const hd_packed_conv *conv = layer->convs; conv; conv = conv->next) {
        forms.favourites |= hd_just(hd_form_of(conv->plan->chosen.packing));
        forms.bound |= conv->plan->base.origin == HD_TUNED || conv->plan->target.reproducible;
        for (hd_form form = 0; form < HD_FORMS; form++)
            forms.cycles[form] += cycles_in(conv->plan, form);
    }
    for (hd_form form = 0; form < HD_FORMS; form++) {
        forms.usable |= isfinite(forms.cycles[form]) ? hd_just(form) : 0;
        forms.bytes[form] = hd_form_bytes(&plan->conv, plan->target.simd, form);
    }
    return forms;
}

static hd_form_set forms_within(hd_form_set packings) {
    hd_form_set within = 0;
    for (hd_form form = 0; form < HD_FORMS; form++)
        within |= packings & hd_just(form) ? hd_forms_within(form) : 0;
    return within;
}

static double least_cycles(const layer_forms *forms) {
    const hd_form_set at_hand = forms->held | forms_within(forms->to_pack);
    double least = INFINITY;
    for (hd_form form = 0; form < HD_FORMS; form++)
        least = at_hand & hd_just(form) ? fmin(least, forms->cycles[form]) : least;
    return least;
}

/* Under a cap, a layer has a form that runs at every size, or else room is kept for one. Any later
 * size can then be planned without taking weights from the plans that exist. */
static int64_t bytes_to_add(const chooser *c, const layer_forms *forms, hd_form_set to_pack) {
    if (c->cap < HD_HUGE && !(forms->layer->universal & (forms->held | forms_within(to_pack))))
        to_pack |= hd_just(forms->layer->smallest) & forms->usable;
    int64_t bytes = 0;
    for (hd_form form = 0; form < HD_FORMS; form++)
        bytes += to_pack & hd_just(form) ? forms->bytes[form] : 0;
    return bytes;
}

static void look_at_packings(layer_forms *forms, int64_t made) {
    const hd_matmul *matmul = forms->layer->convs->plan->conv.matmul;
    forms->packings_seen = made;
    forms->held = 0;
    for (hd_form form = 0; form < HD_FORMS; form++)
        if (hd_find_packing(forms->layer->value, matmul, form, made))
            forms->held |= hd_just(form);
}

/* ---- What must be packed ---- */

/* A 3-D layer on one plane is a 2-D one, and may take none of the forms of its other sizes. */
static hd_form_set smallest_usable(const layer_forms *forms) {
    hd_form_set smallest = hd_just(forms->layer->smallest) & forms->usable;
    int64_t least = smallest ? 0 : HD_HUGE;
    for (hd_form form = 0; form < HD_FORMS; form++) {
        if (forms->usable & hd_just(form) && forms->bytes[form] < least) {
            smallest = hd_just(form);
            least = forms->bytes[form];
        }
    }
    return smallest;
}

static hd_form_set needed_forms(const chooser *c, const layer_forms *forms) {
    const bool capped = c->cap < HD_HUGE, first = c->sequence->size_count == 0;
    if (c->target->reproducible || (!capped && (first || forms->bound)))
        return forms->favourites & ~forms->held;
    if (forms->held & forms->usable)
        return 0;
    const hd_form_set smallest = capped ? smallest_usable(forms) : 0;
    return smallest ? smallest : forms->favourites & ~forms->held;
}

/* Returns the bytes that the sequence would then hold. */
static int64_t choose_needed(const chooser *c, const planned_size *known) {
    int64_t bytes = (int64_t)c->sequence->packed_bytes;
    for (layer_forms *forms = c->layers; forms < c->end; forms++) {
        look_at_packings(forms, known ? known->packings_made : INT64_MAX);
        if (known && needed_forms(c, forms)) /* what it saw has been dropped */
            look_at_packings(forms, INT64_MAX);
        forms->to_pack = needed_forms(c, forms);
        bytes = hd_plus(bytes, bytes_to_add(c, forms, forms->to_pack));
    }
    return bytes;
}

/* ---- What is worth packing ---- */

typedef struct {
    layer_forms *forms;
    hd_form form;
    int64_t bytes;
    double gain_per_byte;
} upgrade;

static void consider_upgrades(const chooser *c, layer_forms *forms, int64_t room, upgrade *best) {
    const double now = least_cycles(forms);
    for (hd_form form = 0; form < HD_FORMS; form++) {
        const double gain = now - forms->cycles[form];
        if (!(gain > 0))
            continue;
        const int64_t bytes =
            bytes_to_add(c, forms, hd_just(form)) - bytes_to_add(c, forms, forms->to_pack);
        const bool worth_it =
            c->sequence->size_count == 0 ||
            (gain >= clear_gain * now && gain * runs_to_repay >= (double)bytes * packing_cycles &&
             hd_count_packings(forms->layer->value->origin) < MOST_PACKINGS);
        const double gain_per_byte = gain / (double)hd_max(bytes, 1);
        if (worth_it && bytes <= room && gain_per_byte > best->gain_per_byte)
            *best = (upgrade){forms, form, bytes, gain_per_byte};
    }
}

/* Takes the form that saves the most time per byte, again and again while there is room. */
static void choose_upgrades(const chooser *c, int64_t room) {
    if (c->sequence->size_count >= EARLY_SIZES) {
        double run_cycles = 0;
        for (const layer_forms *forms = c->layers; forms < c->end; forms++)
            run_cycles += least_cycles(forms);
        room = (int64_t)fmin((double)room, packing_share * run_cycles / packing_cycles);
    }
    for (;;) {
        upgrade best = {0};
        for (layer_forms *forms = c->layers; forms < c->end; forms++)
            if (forms->favourites & ~(forms->held | forms->to_pack))
                consider_upgrades(c, forms, room, &best);
        if (!best.forms)
            return;
        best.forms->to_pack = hd_just(best.form);
        room -= best.bytes;
    }
}

/* ---- Packing ---- */

static void give_weights(const layer_forms *forms, hd_packed_conv *conv) {
    double least = INFINITY;
    for (hd_form form = 0; form < HD_FORMS; form++) {
        hd_held_packing *held = hd_find_packing(forms->layer->value, conv->plan->conv.matmul, form,
                                                forms->packings_seen);
        if (held && cycles_in(conv->plan, form) < least) {
            least = cycles_in(conv->plan, form);
            conv->weights = held;
            conv->form = form;
        }
    }
    conv->weights->readers++; /* NOLINT(clang-analyzer-core.NullDereference): see needed_forms() */
}

static heddle_status pack_layer(const chooser *c, const layer_forms *forms) {
    for (hd_form form = 0; form < HD_FORMS; form++)
        if (forms->to_pack & hd_just(form))
            HD_TRY(hd_add_packing(c->sequence, forms->layer->value, forms->layer->weights,
                                  forms->layer->convs->plan, form, c->context));
    for (hd_packed_conv *conv = forms->layer->convs; conv; conv = conv->next)
        give_weights(forms, conv);
    hd_drop_idle_packings(c->sequence, forms->layer->value->origin, MOST_PACKINGS);
    return HEDDLE_OK;
}

/* ---- The whole ---- */

static uint64_t hash_on(uint64_t hash, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001B3); /* FNV-1a */
    return hash;
}

static uint64_t hash_of(const heddle_sequence_plan *plan) {
    uint64_t hash = hash_on(UINT64_C(0xCBF29CE484222325), &plan->target, sizeof plan->target);
    for (const hd_conv_layer *layer = plan->schedule.layers; layer; layer = layer->next) {
        const heddle_conv_problem *p = &layer->problem;
        const int64_t sizes[] = {p->batch, p->depth.input, p->height.input, p->width.input};
        hash = hash_on(hash, sizes, sizeof sizes);
    }
    return hash;
}

static const planned_size *find_size(const heddle_sequence *sequence, uint64_t hash) {
    for (int64_t i = 0; i < sequence->size_count; i++)
        if (sequence->sizes[i].hash == hash)
            return &sequence->sizes[i];
    return NULL;
}

static heddle_status choose_and_pack(const chooser *c, uint64_t hash) {
    heddle_sequence *sequence = c->sequence;
    const planned_size *known = find_size(sequence, hash);
    const bool is_new = !known && sequence->size_count < MOST_SIZES;
    if (is_new)
        HD_TRY(hd_make_room((void *)&sequence->sizes, sequence->size_count, sizeof *known));

    int64_t bytes = choose_needed(c, known);
    if (bytes > c->cap) { /* earlier plans had other options */
        for (int64_t index = 0; index < sequence->origin_count; index++)
            hd_drop_idle_packings(sequence, &sequence->origins[index], 0);
        bytes = choose_needed(c, known);
    }
    if (bytes > c->cap)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "max_packed_bytes is %" PRId64 ", but while the sequence's other plans "
                       "exist, the least that will do is %" PRId64 " bytes",
                       c->cap, bytes);
    if (is_new && !c->target->reproducible)
        choose_upgrades(c, c->cap - bytes);
    for (const layer_forms *forms = c->layers; forms < c->end; forms++)
        HD_TRY(pack_layer(c, forms));
    if (is_new)
        sequence->sizes[sequence->size_count++] = (planned_size){hash, sequence->packings_made};
    return HEDDLE_OK;
}

static heddle_status provide(chooser *c, const heddle_sequence_plan *plan) {
    for (const hd_conv_layer *layer = plan->schedule.layers; layer; layer = layer->next)
        if (layer->weights)
            *c->end++ = list_forms(layer);

    hd_lock(HD_LOCK_PACKINGS);
    const heddle_status status = choose_and_pack(c, hash_of(plan));
    hd_unlock(HD_LOCK_PACKINGS);
    HD_TRY(status);

    for (const layer_forms *forms = c->layers; forms < c->end; forms++)
        for (hd_packed_conv *conv = forms->layer->convs; conv; conv = conv->next)
            if (conv->form != hd_form_of(conv->plan->chosen.packing))
                HD_TRY(hd_replan_for_form(&conv->plan, conv->form));
    return HEDDLE_OK;
}

heddle_status hd_provide_weights(heddle_sequence_plan *plan, const heddle_context *context) {
    size_t count = 0;
    for (const hd_conv_layer *layer = plan->schedule.layers; layer; layer = layer->next)
        count += layer->weights != NULL;
    if (count == 0)
        return HEDDLE_OK;
    heddle_context resources;
    HD_TRY(hd_context_for_target(&plan->target, context, &resources));
    layer_forms *layers = calloc(count, sizeof *layers);
    if (!layers)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the forms of a sequence's weights");
    chooser c = {plan->sequence, &plan->target, &resources, hd_packed_cap(&plan->target),
                 layers,         layers};
    const heddle_status status = provide(&c, plan);
    free(layers);
    return status;
}
