// Shared by the kernels of engine/hardware_compute.py. Each work group owns one block of cells.
#include "cell_eligibility.glsl"

layout(rgba32f, binding = 0) writeonly restrict uniform image2D state_images[PARTS];

const ivec2 BLOCK_SIZE = ivec2(BLOCK_WIDTH, BLOCK_HEIGHT);
const uint BLOCK_CELL_COUNT = uint(BLOCK_WIDTH * BLOCK_HEIGHT);

ivec2 get_block_cell(uint index) {
    return ivec2(gl_WorkGroupID.xy) * BLOCK_SIZE + ivec2(index % uint(BLOCK_WIDTH), index / uint(BLOCK_WIDTH));
}

void store_state(ivec2 coordinates, Cell cell) {
#define STORE_STATE_PART(P) imageStore(state_images[P], coordinates + MARGIN, cell.parts[P]);
    FOR_EACH_PART(STORE_STATE_PART)
}

#if ALIVE_MASK
// A step skips the blocks that are zero in both surfaces, and that have no eligible cell.
struct Block {
    int active_step_count;  // The number of further steps that may not skip it.
    bool was_eligible;      // Whether it had an eligible cell at the start of the last step.
};
layout(std430, binding = 0) restrict buffer Blocks { Block blocks[]; };

uint get_block_index(uvec2 block) { return block.y * gl_NumWorkGroups.x + block.x; }
#define OWN_BLOCK blocks[get_block_index(gl_WorkGroupID.xy)]
#endif

bool is_eligible(ivec2 cell) { return ALIVE_MASK == 0 || is_cell_eligible(cell); }
