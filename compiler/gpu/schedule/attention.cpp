#include "compiler/gpu/schedule/attention.h"
namespace baton::gpu {
bool scheduleAttention(Grid&, const loop::Kernel&) { return false; }
}
