// CPU quotas, read from control groups that the test lays out in a folder.
#include <gtest/gtest.h>

#include <filesystem>

#include "core/support/system/processor_count.h"
#include "project/files.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

long quotaOf(const std::string& membership, const std::map<std::string, std::string>& files) {
  const fs::path root = makePrivateFolder();
  writeFile(root / "membership", membership);
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    writeFile(root / name, text);
  }
  const long quota = baton_processor_quota((root / "membership").c_str(), root.c_str());
  fs::remove_all(root);
  return quota;
}

TEST(ProcessorQuota, IsTheStrictestOfNestedGroups) {
  EXPECT_EQ(quotaOf("0::/a/b/c\n", {{"a/cpu.max", "800000 100000\n"},
                                    {"a/b/cpu.max", "250000 100000\n"},
                                    {"a/b/c/cpu.max", "max 100000\n"},
                                    {"a/sibling/cpu.max", "100000 100000\n"}}),
            3);
  EXPECT_EQ(quotaOf("0::/\n", {{"cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(quotaOf("0::/a\n", {{"a/cpu.max", "max 100000\n"}}), 0);
  EXPECT_EQ(quotaOf("nonsense\n", {}), 0);
}

TEST(ProcessorQuota, ReadsVersion1) {
  EXPECT_EQ(quotaOf("5:memory:/m\n4:cpu,cpuacct:/job/step\n0::/\n",
                    {{"cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n"},
                     {"cpu,cpuacct/job/cpu.cfs_period_us", "50000\n"},
                     {"cpu,cpuacct/job/step/cpu.cfs_quota_us", "-1\n"},
                     {"cpu,cpuacct/job/step/cpu.cfs_period_us", "100000\n"}}),
            4);
}

TEST(ProcessorQuota, FindsTheGroupInAContainerThatSeesOnlyItsOwnPart) {
  const std::map<std::string, std::string> files{{"cpu/cpu.cfs_quota_us", "600000\n"},
                                                 {"cpu/cpu.cfs_period_us", "100000\n"},
                                                 {"cpu/inner/cpu.cfs_quota_us", "200000\n"},
                                                 {"cpu/inner/cpu.cfs_period_us", "100000\n"}};
  EXPECT_EQ(quotaOf("3:cpu:/docker/f00\n", files), 6);
  EXPECT_EQ(quotaOf("3:cpu:/docker/f00/inner\n", files), 2);
}

}  // namespace
}  // namespace baton
