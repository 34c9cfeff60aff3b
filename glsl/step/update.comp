// The second phase of a step, for each firing cell.
#include "step/compute_update.glsl"

// There is no loop here on purpose: a compiler would first copy every weight out of it.
void main() {
    uint group = gl_WorkGroupID.x * gl_NumWorkGroups.y + gl_WorkGroupID.y;
    int list_index = int(group * GROUP_SIZE + gl_LocalInvocationID.x);
    if (list_index < get_firing_count(step_index)) update_listed_cell(list_index);
}
