#include "task/identifier.h"

#include "base/utf8.h"

bool identifier_is_usable(struct span text)
{
    return text.size <= IDENTIFIER_MAX_SIZE && utf8_is_text(text) && !utf8_is_blank(text) &&
           !utf8_has_control(text) && !span_is(text, ".") && !span_is(text, "..");
}
