#include "core/passes/manager/registry.h"

#include <mutex>

#include "core/passes/transforms.h"

namespace baton {
namespace {

const std::string& nameOf(const Pass& pass) { return pass.info().name; }
const std::string& nameOf(const PassOption& option) { return option.key; }

template <class Entry>
class Table {
 public:
  Table(std::string_view noun, const std::vector<Entry>& entries) : noun_(noun) {
    for (const Entry& entry : entries) add(entry);
  }

  void add(const Entry& entry) {
    const std::lock_guard lock(mutex_);
    entries_.insert_or_assign(nameOf(entry), entry);
  }

  void remove(const std::string& name) {
    const std::lock_guard lock(mutex_);
    entries_.erase(name);
  }

  Entry find(const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
    std::vector<std::string> names;
    for (const auto& [known, entry] : entries_) names.push_back(known);
    const std::optional<std::string> nearest = closestMatch(name, names);
    throw Error("there is no {} named `{}`; {}", noun_, name,
                nearest ? strFormat("did you mean `{}`?", *nearest) : "`--list-passes` lists them");
  }

  std::vector<Entry> all() {
    const std::lock_guard lock(mutex_);
    std::vector<Entry> entries;
    for (const auto& [name, entry] : entries_) entries.push_back(entry);
    return entries;
  }

 private:
  std::string_view noun_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

// Never destroyed: a pass may hold an object of an interpreter that has shut down by then.
Table<Pass>& passTable() {
  static auto* const table = new Table<Pass>("pass", passes::builtinPasses());
  return *table;
}

Table<PassOption>& optionTable() {
  static auto* const table = new Table<PassOption>("pass option", passes::builtinOptions());
  return *table;
}

}  // namespace

void registerPass(const Pass& pass) { passTable().add(pass); }
void unregisterPass(const std::string& name) { passTable().remove(name); }
Pass findPass(const std::string& name) { return passTable().find(name); }
std::vector<Pass> registeredPasses() { return passTable().all(); }

void registerPassOption(const PassOption& option) { optionTable().add(option); }
PassOption findPassOption(const std::string& key) { return optionTable().find(key); }
std::vector<PassOption> registeredPassOptions() { return optionTable().all(); }

}  // namespace baton
