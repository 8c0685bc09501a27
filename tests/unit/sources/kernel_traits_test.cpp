#include "sources/kernel_traits.h"

#include <gtest/gtest.h>

namespace lw {
namespace {

TEST(KernelTraits, KnowsWhichReleasesHangOnALimitedClock) {
  for (const char* release :
       {"6.16.12+deb14-amd64", "6.17.1-300.fc43.x86_64", "6.17.0-5-generic"}) {
    EXPECT_TRUE(hangs_on_limited_clock(release, true, false)) << release;
    EXPECT_TRUE(hangs_on_limited_clock(release, false, false)) << release;
    EXPECT_FALSE(hangs_on_limited_clock(release, true, true)) << release;
  }
  for (const char* release : {"6.17.8", "6.18.0", "7.0.1-arch1"}) {
    EXPECT_FALSE(hangs_on_limited_clock(release, true, false)) << release;
  }
}

TEST(KernelTraits, DistrustsAnOlderReleaseOnlyWithTheBackport) {
  for (const char* release : {"5.14.0-611.el9.x86_64", "6.12.124+deb12-amd64", "6.2", ""}) {
    EXPECT_FALSE(hangs_on_limited_clock(release, false, false)) << release;
    EXPECT_TRUE(hangs_on_limited_clock(release, true, false)) << release;
  }
}

}  // namespace
}  // namespace lw
