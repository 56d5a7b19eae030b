#include "task/step.h"

#include <stdlib.h>

const char *step_reason(const struct step *step)
{
    if (step->reason != NULL)
        return step->reason;
    return step->reason_text[0] != '\0' ? step->reason_text : NULL;
}

void step_free(struct step *step)
{
    free(step->progress);
    free(step->action.reference);
    free(step->result);
    free(step->error_message);
    *step = (struct step){ 0 };
}
