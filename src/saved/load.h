/* Loading plan files into the store. */
#ifndef HD_SAVED_LOAD_H
#define HD_SAVED_LOAD_H

/* Loads the file of HEDDLE_PLANS, once. */
void hd_load_default_plans(void);

#endif
