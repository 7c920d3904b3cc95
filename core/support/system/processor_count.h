// How many processors a process may use. It is C in a header, since every compiled library carries it too.
#pragma once

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { kBatonCgroupPathBytes = 1024 };

/// The fewer of two counts, where 0 means no limit.
static inline long baton_stricter(long a, long b) { return a > 0 && (b <= 0 || a < b) ? a : b; }

/// Reads the one or two numbers of a control group's file. What is missing, or is `max`, stays as it was.
static inline void baton_read_cgroup_file(const char* folder, const char* name, long* first, long* second) {
  char path[kBatonCgroupPathBytes + 32];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE* file = fopen(path, "re");
  if (!file) return;
  if (fscanf(file, "%ld %ld", first, second) < 1) *first = 0;
  fclose(file);
}

/// The processors' worth of time that one group allows, under either version of the interface, rounded up.
static inline long baton_quota_of(const char* folder) {
  long quota = 0, period = 0, unused = 0;
  baton_read_cgroup_file(folder, "cpu.max", &quota, &period);
  baton_read_cgroup_file(folder, "cpu.cfs_quota_us", &quota, &unused);
  if (quota > 0 && period <= 0) baton_read_cgroup_file(folder, "cpu.cfs_period_us", &period, &unused);
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

/// The strictest quota of a group and those above it, in the tree that is mounted at `root` + `tree`.
static inline long baton_quota_along(const char* root, const char* tree, const char* group) {
  char folder[kBatonCgroupPathBytes];
  // A container may see only its own part of the tree, so the start of the group's name can be missing.
  for (;; group = strchrnul(group + 1, '/')) {
    snprintf(folder, sizeof folder, "%s%s%s", root, tree, group);
    if (!*group || access(folder, F_OK) == 0) break;
  }
  const char* top = folder + strlen(root) + strlen(tree);
  long quota = 0;
  for (char* end = strchr(folder, 0); end && end >= top; end = strrchr(folder, '/')) {
    *end = 0;
    quota = baton_stricter(quota, baton_quota_of(folder));
  }
  return quota;
}

/// What the control groups allow; 0 for no limit. `membership` is as /proc/self/cgroup, and `root` is where
/// the trees are mounted.
static inline long baton_processor_quota(const char* membership, const char* root) {
  long quota = baton_stricter(baton_quota_of(root), baton_quota_along(root, "/cpu", ""));
  FILE* file = fopen(membership, "re");
  if (!file) return quota;
  char line[kBatonCgroupPathBytes / 2];
  while (fgets(line, sizeof line, file)) {
    // A line is `ID:CONTROLLERS:GROUP`. Version 2 has one tree, and names no controllers.
    line[strcspn(line, "\n")] = 0;
    char* tree = strchr(line, ':');
    char* group = tree ? strchr(tree + 1, ':') : tree;
    if (!group) continue;
    *tree = '/';
    *group++ = 0;
    if (!tree[1] || strstr(tree, "cpu"))
      quota = baton_stricter(quota, baton_quota_along(root, tree[1] ? tree : "", group));
  }
  fclose(file);
  return quota;
}

static inline long baton_usable_processors(void) {
  cpu_set_t allowed;
  const long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                         : sysconf(_SC_NPROCESSORS_ONLN);
  if (count <= 1) return 1;
  return baton_stricter(count, baton_processor_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
