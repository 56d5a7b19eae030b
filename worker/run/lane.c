#include "run/lane.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "task/kind.h"

static struct lane supplier_lane(const struct supplier *supplier)
{
    return (struct lane){ .name = string_format("%s/%s", kind_deliver.name, supplier->name),
                          .outside = true,
                          .limited = true,
                          .paused = supplier->paused,
                          .doubtful = supplier->contract == CONTRACT_ORDER,
                          .limits = { (unsigned)supplier->max_concurrent, supplier->spacing } };
}

static struct lane command_lane(const struct command *command)
{
    return (struct lane){ .name = string_format("%s/%s", kind_command.name, command->name),
                          .outside = true,
                          .doubtful = !command->idempotent };
}

static int compare_lanes(const void *one, const void *other)
{
    return strcmp(((const struct lane *)one)->name, ((const struct lane *)other)->name);
}

struct lane *lanes_from_settings(const struct settings *settings, struct segment *segment, unsigned seat,
                                 size_t *count)
{
    const struct kind *const inside[] = { &kind_echo, &kind_fail, &kind_wait };
    struct lane *lanes = memory_new(
        COUNT_OF(inside) + settings->catalog.supplier_count + settings->catalog.command_count, sizeof *lanes);

    *count = 0;
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        lanes[(*count)++].name = string_copy(inside[i]->name);
    for (size_t i = 0; i < settings->catalog.supplier_count; i++)
        lanes[(*count)++] = supplier_lane(&settings->catalog.suppliers[i]);
    for (size_t i = 0; i < settings->catalog.command_count; i++)
        lanes[(*count)++] = command_lane(&settings->catalog.commands[i]);
    qsort(lanes, *count, sizeof *lanes, compare_lanes);

    for (struct lane *lane = lanes; lane < lanes + *count; lane++) {
        lane->segment = segment;
        lane->seat = seat;
        lane->number = lanes_find(segment, lane->name);
        lane->paused |= lane->limited && lane->number == LANE_NONE; /* its limits could not be kept */
    }
    return lanes;
}

unsigned lane_room(const struct lane *lane)
{
    if (lane->paused)
        return 0;
    return lane->limited ? lanes_room(lane->segment, lane->number, lane->limits, clock_monotonic())
                         : UINT_MAX;
}

bool lane_enter(const struct lane *lane)
{
    if (lane->paused)
        return false;
    return !lane->limited ||
           lanes_enter(lane->segment, lane->seat, lane->number, lane->limits, 1, clock_monotonic()) == 1;
}

void lane_leave(const struct lane *lane)
{
    if (lane->limited)
        lanes_leave(lane->segment, lane->seat, lane->number, 1);
}

void lane_give_back(const struct lane *lane, unsigned count)
{
    if (lane->limited && count > 0) {
        lanes_charge(lane->segment, lane->number, lane->limits, -(int)count, clock_monotonic());
        lanes_leave(lane->segment, lane->seat, lane->number, count);
    }
}
