#pragma once

#include "daemon/protocol.h"
#include "pipeline/pipeline.h"

// What the agent makes of a client's wish.
namespace lw {

Result<ViewSpec> view_for(const protocol::Wish& wish, const Pipeline& pipeline);

// The agent's own findings of the recent past.
Result<snapshot::Snapshot> history_for(const protocol::Wish& wish, Pipeline& pipeline);

}  // namespace lw
