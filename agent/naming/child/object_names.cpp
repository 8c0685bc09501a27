#include "naming/child/object_names.h"

namespace lw::naming {

DataName name_object(const Access& /*access*/, std::vector<Activation>& /*stack*/) {
  return {};
}

}  // namespace lw::naming
