#include "process/containers.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace lw {
namespace {

namespace fs = std::filesystem;

std::string spelled(const std::string& text) {
  return absl::StrReplaceAll(text, {{"$ID", std::string(64, 'a')},
                                    {"$OTHER", std::string(64, 'b')},
                                    {"$UID", "0f9c1e2a-1111-2222-3333-444455556666"},
                                    {"$U_ID", "0f9c1e2a_1111_2222_3333_444455556666"},
                                    {"$STATIC", std::string(32, 'c')}});
}

class Workloads : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(::mkdtemp(root_.data())); }
  void TearDown() override { fs::remove_all(root_); }

  fs::path place(const std::string& path) {
    const fs::path file = root_ + spelled(path);
    fs::create_directories(file.parent_path());
    return file;
  }
  void put(const std::string& path, const std::string& text) {
    std::ofstream(place(path)) << spelled(text);
  }
  void link(const std::string& name, const std::string& folder) {
    fs::create_symlink(spelled("/var/log/pods/" + folder + "/0.log"),
                       place("/var/log/containers/" + name + ".log"));
  }
  // All the labels, and a "?" if the name may still change.
  std::string named(const std::string& path) {
    if (!containers_) containers_.emplace(root_);
    const auto [w, is_final] = containers_->name(spelled(path));
    return fmt::format("{}|{}|{}|{}|{}{}", w.name == spelled(path) ? "PATH" : w.name,
                       w.pod_namespace, w.pod, w.container, w.unit, is_final ? "" : "?");
  }

  std::string root_ = fs::temp_directory_path() / "linewatch-host-XXXXXX";
  std::optional<Containers> containers_;
};

TEST_F(Workloads, NameAPodUnderEveryRuntimeAndDriver) {
  link("cart-0_shop_app-$ID", "shop_cart-0_$UID/app");
  const std::string slice = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod$U_ID";
  const std::string node = "/system.slice/docker-$OTHER.scope/kubelet.slice";
  for (const std::string& path : std::vector<std::string>{
           "/kubepods/pod$UID/$ID", "/kubepods/besteffort/pod$UID/$ID",
           "/kubepods/burstable/pod$UID/crio-$ID", "/kubepods/pod$UID/$ID/init.scope",
           slice + ".slice/cri-containerd-$ID.scope", slice + ".slice/crio-$ID.scope",
           slice + ".slice/crio-$ID.scope/container", slice + ".slice/docker-$ID.scope",
           "/system.slice/containerd.service/kubepods-pod$U_ID.slice:cri-containerd:$ID",
           node + "/kubelet-kubepods-pod$U_ID.slice/cri-containerd-$ID.scope",
           "/docker/$OTHER/kubelet.slice/kubelet-pod$U_ID.slice/cri-containerd-$ID.scope"}) {
    EXPECT_EQ(named(path), "shop/cart-0/app|shop|cart-0|app|") << path;
  }
  // The sandbox, and CRI-O's monitor.
  EXPECT_EQ(named("/kubepods/pod$UID/$OTHER"), "shop/cart-0|shop|cart-0||?");
  EXPECT_EQ(named(slice + ".slice/crio-conmon-$ID.scope"), "shop/cart-0|shop|cart-0||?");
}

TEST_F(Workloads, NameAPodWhoseLinkComesLate) {
  const std::string path = "/kubepods/pod$STATIC/$ID";
  EXPECT_EQ(named(path), "PATH||||?");
  EXPECT_TRUE(containers_->lacks_links());
  link("junk", "junk");
  link("etcd-a_kube-system_etcd-" + std::string(20, 'a'), "kube-system_etcd-a_$STATIC/etcd");
  EXPECT_EQ(named(path), "kube-system/etcd-a/etcd|kube-system|etcd-a|etcd|");
}

TEST_F(Workloads, NameContainersOfDockerAndPodman) {
  EXPECT_EQ(named("/docker/$ID"), "docker/aaaaaaaaaaaa|||aaaaaaaaaaaa|?");
  put("/var/lib/docker/containers/$ID/config.v2.json", R"({"ID": "$ID", "Name": "/web"})");
  put("/var/lib/containers/storage/overlay-containers/containers.json",
      R"([3, {"id": "$OTHER", "names": ["no"]}, {"id": "$ID", "names": ["db", "old"]}])");
  for (const char* path :
       {"/docker/$ID", "/system.slice/docker-$ID.scope/system.slice/a.service"}) {
    EXPECT_EQ(named(path), "docker/web|||web|") << path;
  }
  for (const char* path :
       {"/machine.slice/libpod-$ID.scope/container", "/libpod_parent/libpod-$ID"}) {
    EXPECT_EQ(named(path), "podman/db|||db|") << path;
  }
  EXPECT_EQ(named("/system.slice/db.service/libpod-payload-$ID"), "podman/db|||db|db.service");
}

TEST_F(Workloads, KeepTheIdWhereTheRuntimesFileIsDamaged) {
  for (const char* text : {"", "{", "[]", "7", R"({"Name": 7})"}) {
    put("/var/lib/docker/containers/$ID/config.v2.json", text);
    EXPECT_EQ(named("/docker/$ID"), "docker/aaaaaaaaaaaa|||aaaaaaaaaaaa|?") << text;
  }
}

TEST_F(Workloads, NameTheInnermostUnit) {
  EXPECT_EQ(named("/"), "PATH||||");
  EXPECT_EQ(named("/batch/tripod1/podcast"), "PATH||||");
  EXPECT_EQ(named("/system.slice/nginx.service/workers"), "PATH||||nginx.service");
  EXPECT_EQ(named("/user.slice/user@1000.service/app.slice/run-1.scope"), "PATH||||run-1.scope");
}

}  // namespace
}  // namespace lw
