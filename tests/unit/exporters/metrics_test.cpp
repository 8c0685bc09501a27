#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <cstdio>
#include <set>
#include <span>
#include <sstream>

#include "daemon/listener.h"
#include "daemon/metrics_server.h"
#include "examples.h"
#include "exporters/metrics.h"
#include "exporters/prometheus.h"
#include "sys/fd.h"
#include "sys/files.h"

namespace lw {
namespace {

using snapshot::Snapshot;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Fails on a series that appears twice.
std::map<std::string, double> series(const Snapshot& run) {
  std::map<std::string, double> found;
  std::istringstream lines(render_prometheus(run));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("linewatch_")) continue;
    const size_t name = line.find('_') + 1;
    const size_t space = line.rfind(' ');
    EXPECT_TRUE(
        found.emplace(line.substr(name, space - name), std::stod(line.substr(space))).second)
        << line;
  }
  return found;
}

TEST(Metrics, OfTheTimerAreCpuSeconds) {
  EXPECT_THAT(series(examples::timer()),
              testing::IsSupersetOf(std::map<std::string, double>{
                  {R"(samples_total{workload="/web",event="cpu-clock"})", 4000},
                  {R"(estimated_loads_cpu_seconds_total{workload="/web",event="cpu-clock"})", 1.7},
                  {R"(workload_cpu_seconds_total{workload="/web"})", 4},
                  {R"(contended_cpu_seconds_total{workload="/web",verdict="false_sharing"})", 1.5},
                  {R"(contended_cpu_seconds_total{workload="/web",verdict="mixed"})", 0},
                  {R"(site_samples_total{workload="/web",verdict="false_sharing",)"
                   R"(function="on_error",file="/src/server.cpp",line="131",data="Stats.errors"})",
                   640},
                  {R"(source_up{source="hardware",reason="no_pmu"})", 0},
                  {R"(source_up{source="timer"})", 1},
                  {R"(samples_lost_total{reason="ring_full"})", 3}}));
  EXPECT_THAT(render_prometheus(examples::timer()),
              Not(testing::ContainsRegex("hitm|cycles|estimated_loads_total|rate_limit")));
}

TEST(Metrics, OfHardwareAreEventsAndCycles) {
  const std::string bucket = R"(load_latency_cycles_bucket{event="mem-loads",level="l1",le=)";
  EXPECT_THAT(
      series(examples::hardware()),
      testing::IsSupersetOf(std::map<std::string, double>{
          {R"(sampled_local_hitm_total{workload="/web",event="mem-loads"})", 700},
          {R"(sampled_remote_hitm_total{workload="/web",event="mem-loads"})", 0},
          {R"(estimated_local_hitm_total{workload="/web",event="mem-loads"})", 70000},
          {R"(workload_load_latency_cycles_sum{workload="/web",event="mem-loads"})", 175000},
          {bucket + R"("32"})", 400},
          {bucket + R"("64"})", 1000},
          {bucket + R"("+Inf"})", 1000}}));
  EXPECT_THAT(render_prometheus(examples::hardware()),
              Not(testing::ContainsRegex("(estimated|workload|contended)_[a-z_]*cpu_seconds")));
}

TEST(Metrics, KeepDifferentNamesApart) {
  Snapshot run = examples::timer();
  const std::string stem(5000, 'a');
  run.workloads.clear();
  for (const std::string& name :
       std::vector<std::string>{"\xff", "\\xff", stem + "1", stem + "2"}) {
    run.workloads.push_back({{name}});
  }
  run.sites.push_back(run.sites[0]);
  run.sites[1].frame.module = "a copy";
  unsigned workloads = 0;
  for (const auto& [name, value] : series(run)) {
    EXPECT_LT(name.size(), 400);
    workloads += name.starts_with("workload_cpu");
    EXPECT_TRUE(!name.starts_with("site_samples") || value == 1280);
  }
  EXPECT_EQ(workloads, 4);
}

TEST(Metrics, SatisfyPromtool) {
  for (unsigned seed = 0; seed < 200; ++seed) EXPECT_FALSE(series(examples::random(seed)).empty());
  for (const unsigned unit : {0, 1, 2}) {
    Snapshot run = examples::hardware();
    run.share_of = snapshot::ShareOf(unit);
    run.watchpoints.emplace();
    run.accounting = examples::timer().accounting;
    run.agent.kernel_rate_limit = 1;
    run.workloads[0].events[0].samples.fill(1);
    for (unsigned seed = 0; seed < 50; ++seed)
      run.workloads.push_back({{examples::hostile_text(seed)}});
    FILE* promtool = ::popen("promtool check metrics", "w");
    std::fputs(render_prometheus(run).c_str(), promtool);
    EXPECT_EQ(::pclose(promtool), 0);
  }
}

TEST(Metrics, AreThoseOfTheManual) {
  const std::string page = read_file(SOURCE_DIR "/docs/metrics.md").value();
  for (const CounterInfo& counter : std::span(kCounters).subspan(1)) {
    EXPECT_THAT(page, HasSubstr(std::string(counter.name) + "` | " + std::string(counter.meaning)));
  }
  std::set<std::string> documented;
  for (size_t at = 0; (at = page.find("linewatch_", at)) != std::string::npos;) {
    at = page.find('_', at) + 1;
    const std::string name = page.substr(at, page.find_first_of("`[{)", at) - at);
    if (name == "view_NAME") continue;
    const size_t hole = name.find("COUNTER");
    if (hole == std::string::npos) {
      documented.insert(name.substr(0, name.find("_bucket")));
      continue;
    }
    for (const CounterInfo& counter : std::span(kCounters).subspan(1)) {
      documented.insert(std::string(name).replace(hole, 7, counter.name));
    }
  }
  std::vector<std::string> defined;
  for (const auto& definition : metrics::definitions()) defined.push_back(definition.name);
  EXPECT_THAT(defined, testing::UnorderedElementsAreArray(documented));
}

class Http : public testing::Test {
 protected:
  Fd connect() {
    const std::string address = server_->address();
    const sockaddr_in to{AF_INET,
                         htons(std::stoi(address.substr(address.rfind(':') + 1))),
                         {htonl(INADDR_LOOPBACK)}};
    Fd fd(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(::connect(fd.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
    return fd;
  }
  static std::string drain(const Fd& fd) {
    std::string text;
    std::array<char, 4096> chunk;
    for (ssize_t got = 0; (got = ::read(fd.get(), chunk.data(), chunk.size())) > 0;) {
      text.append(chunk.data(), got);
    }
    return text;
  }
  std::string ask(const std::string& request, const std::string& headers = "") {
    const Fd fd = connect();
    const std::string text = request + " HTTP/1.1\r\n" + headers + "\r\n";
    ::send(fd.get(), text.data(), text.size(), MSG_NOSIGNAL);
    return drain(fd);
  }

  std::unique_ptr<MetricsServer> server_ =
      std::make_unique<MetricsServer>(open_listener("127.0.0.1:0").value());
};

TEST_F(Http, IsReadyOnceItHasASnapshot) {
  EXPECT_THAT(ask("GET /healthz"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(ask("GET /readyz"), StartsWith("HTTP/1.1 503"));
  EXPECT_THAT(ask("GET /metrics"), StartsWith("HTTP/1.1 503"));
  for (const Snapshot& run : {Snapshot{}, examples::timer()}) {
    server_->publish(std::make_shared<Snapshot>(run));
    EXPECT_THAT(ask("GET /readyz"), StartsWith("HTTP/1.1 200"));
    for (const char* headers : {"", "Accept-Encoding: br, gzip\r\n", "Range: bytes=0-,0-,0-\r\n"}) {
      EXPECT_THAT(ask("GET /metrics?a=b", headers),
                  testing::EndsWith("\r\n\r\n" + render_prometheus(run)));
    }
  }
  EXPECT_THAT(ask("GET /other"), StartsWith("HTTP/1.1 404"));
}

TEST_F(Http, BoundsRequests) {
  EXPECT_THAT(ask("POST /metrics", "Content-Length: 9999999999\r\n"), StartsWith("HTTP/1.1 405"));
  std::string headers;
  while (headers.size() < 20000) headers += "A: b\r\n";
  EXPECT_THAT(ask("GET /healthz", headers), Not(StartsWith("HTTP/1.1 200")));
  EXPECT_THAT(ask("GET /healthz", "Range: bytes=0-" + std::string(8000, '0') + "\r\n"),
              StartsWith("HTTP/1.1 "));
  EXPECT_THAT(ask("GET /healthz"), StartsWith("HTTP/1.1 200"));
}

TEST_F(Http, OutlastsIdleClients) {
  std::vector<Fd> idle(100);
  for (Fd& fd : idle) fd = connect();
  EXPECT_THAT(ask("GET /healthz"), StartsWith("HTTP/1.1 200"));
  EXPECT_LE(list_numbers("/proc/self/task").size(), 20);
  server_.reset();
  char byte = 0;
  EXPECT_EQ(::recv(idle.back().get(), &byte, 1, MSG_DONTWAIT), 0);
}

TEST_F(Http, RefusesAPortInUseAndMalformedAddresses) {
  const auto second = open_listener(server_->address());
  ASSERT_FALSE(second);
  EXPECT_THAT(second.error().text(), testing::ContainsRegex("already in use.*--listen"));
  EXPECT_FALSE(second.error().usage);
  for (const char* address : {"", "10064", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", ":-1",
                              ":80x", "::1:9", "[::1:9", "[]:9", "[x]:9", "http://localhost:9"}) {
    const auto server = open_listener(address);
    EXPECT_TRUE(!server && server.error().usage) << address;
  }
  EXPECT_THAT(address_of(open_listener("localhost:0").value()), StartsWith("127.0.0.1:"));
}

}  // namespace
}  // namespace lw
