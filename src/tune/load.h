/* Loading plan files into the store. */
#ifndef HD_TUNE_LOAD_H
#define HD_TUNE_LOAD_H

/* Loads the file of HEDDLE_PLANS, once. */
void hd_load_default_plans(void);

#endif
