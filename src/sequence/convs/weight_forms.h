/* Choosing the forms of a sequence's weights. Each size of input has its own best forms, but
 * packing them anew would take many times as long as a run, and keeping all would fill memory. */
#ifndef HD_SEQUENCE_CONVS_WEIGHT_FORMS_H
#define HD_SEQUENCE_CONVS_WEIGHT_FORMS_H

#include "sequence/plan.h"

/* Packs the forms that are needed or worth it. Then gives each convolution of the plan its weights,
 * and another plan if its first one reads a form that the sequence does not hold. */
heddle_status hd_provide_weights(heddle_sequence_plan *plan, const heddle_context *context);

#endif
