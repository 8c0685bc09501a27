#include "daemon/named_views.h"

#include <algorithm>

namespace lw {
namespace {

// Eight of them fit beside the agent's own profile in its budget of memory.
constexpr size_t kUsesOfNamedView = 2500;

}  // namespace

Result<> NamedViews::set(const std::vector<NamedView>& wanted, Pipeline& pipeline) {
  const auto remove_others = [&](const std::vector<LiveView*>& from,
                                 const std::vector<LiveView*>& kept) {
    for (LiveView* view : from) {
      if (!std::ranges::contains(kept, view)) pipeline.remove_view(view);
    }
  };
  std::vector<LiveView*> next;
  for (const NamedView& named : wanted) {
    const auto same = std::ranges::find_if(views_, [&](const LiveView* view) {
      const ViewSpec& spec = view->spec();
      return spec.name == named.name && spec.filter.text == named.filter.text &&
             spec.cgroup == named.cgroup;
    });
    Result<LiveView*> view =
        same != views_.end() ? *same
                             : pipeline.add_view({.name = named.name,
                                                  .filter = named.filter,
                                                  .cgroup = named.cgroup,
                                                  .standing = true,
                                                  .double_lines = pipeline.options().double_lines,
                                                  .max_uses = kUsesOfNamedView,
                                                  .half_life = kHalfLifeAlwaysOn});
    if (!view) {
      remove_others(next, views_);
      view.error().message.insert(0, named.place + ": ");
      return view.error();
    }
    next.push_back(*view);
  }
  remove_others(views_, next);
  views_ = std::move(next);
  return {};
}

}  // namespace lw
