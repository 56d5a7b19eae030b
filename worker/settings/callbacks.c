#include "settings/callbacks.h"

#include <string.h>

#include "base/memory.h"
#include "settings/templates.h"

static bool read_proof(struct supplier *supplier)
{
    const char *auth = supplier->callback_auth;

    if (strcmp(auth, "standard") == 0)
        supplier->callback_proof = PROOF_STANDARD;
    else if (strcmp(auth, "bearer") == 0)
        supplier->callback_proof = PROOF_BEARER;
    else if ((supplier->callback_header = string_after(auth, "hmac:")) != NULL)
        supplier->callback_proof = PROOF_HMAC;
    else
        return false;
    return supplier->callback_header == NULL || name_is_safe(supplier->callback_header, "");
}

bool callbacks_complete(struct supplier *supplier, const struct section *section, struct problem *problem)
{
    static const char *const dependents[] = { "callback_auth", "callback_at", "callback_within" };

    if (!supplier_takes_callbacks(supplier)) {
        for (size_t i = 0; i < COUNT_OF(dependents); i++) {
            const struct assignment *written = section_assignment(section, dependents[i]);

            if (written != NULL && *written->value != '\0')
                return refuse(section, dependents[i], problem, "%s needs a callback_secret", dependents[i]);
        }
        return true;
    }
    if (supplier->key_at == NULL && supplier->order_id_at == NULL)
        return refuse(section, "callback_secret", problem,
                      "a callback could find no order, as key_at and order_id_at are both empty");
    return (supplier->callback_auth != NULL && read_proof(supplier)) ||
           refuse(section, "callback_auth", problem,
                  "callback_auth: \"%.80s\" is not standard, bearer or hmac:HEADER",
                  supplier->callback_auth ? supplier->callback_auth : "");
}
