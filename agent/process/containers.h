#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "process/workload.h"

namespace lw {

// Names pods and containers from what their runtimes keep on disk. It needs no socket and no API.
class Containers {
 public:
  // A container of a pod, as the kubelet's link to its log tells.
  struct InPod {
    std::string link;  // its name
    std::string id;    // cut short in a very long name
    std::string uid;
    std::string pod_namespace;
    std::string pod;
    std::string container;
  };
  struct Answer {
    WorkloadName workload;
    bool is_final = true;  // a runtime may write its files only after the container has started
  };

  // `host` is where the host's / is.
  explicit Containers(std::string host) : host_(std::move(host)) {}

  Answer name(const std::string& cgroup_path);
  const std::vector<InPod>& in_pods();
  [[nodiscard]] std::string links_directory() const { return host_ + "/var/log/containers"; }
  // Whether a pod was seen while the kubelet's links were out of sight.
  [[nodiscard]] bool lacks_links() const { return lacks_links_; }

 private:
  [[nodiscard]] std::string docker_name(const std::string& id) const;
  [[nodiscard]] std::string podman_name(const std::string& id) const;

  std::string host_;
  std::vector<InPod> in_pods_;  // by link
  std::time_t listed_ = 0;
  bool lacks_links_ = false;
};

}  // namespace lw
