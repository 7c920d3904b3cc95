// Requests that take long. Each runs on a thread of its own, so that typing is never held up.
#pragma once

#include <functional>
#include <list>
#include <string>
#include <thread>
#include <vector>

#include "lsp/commands/child_process.h"
#include "lsp/session/inbox.h"
#include "lsp/session/peer.h"

namespace baton::lsp {

/// Only the handling thread calls these methods.
class Jobs {
 public:
  /// Runs back on the handling thread, and gives the request's result.
  using Finish = std::function<JsonText()>;
  /// Runs on the job's thread, so it may touch nothing of the session.
  using Work = std::function<Finish(Cancellation&)>;

  Jobs(Peer& peer, Inbox& inbox) : peer_(peer), inbox_(inbox) {}
  ~Jobs() { stop(); }

  /// Answers the request when the work ends. With a title, progress is shown: under the request's own
  /// token if it has one. A request with the `key` of a running job starts nothing, and shares its answer.
  void start(const JsonText& id, std::string title, const JsonText& token, Work work, std::string key = "");
  void cancelRequest(const JsonText& id);
  void cancelProgress(const JsonText& token);
  void cancelAll();
  bool isIdle() const { return running_.empty(); }
  /// Cancels all, and waits for their threads. No answers are sent.
  void stop();

 private:
  struct Job {
    std::vector<JsonText> requests;
    std::string key;
    std::string title;
    JsonText token;
    bool showsProgress = false;
    Cancellation cancellation;
    std::thread thread;
  };
  using Handle = std::list<Job>::iterator;

  void announce(Job& job);
  void beginProgress(const JsonText& token);
  void reportProgress(const Job& job, const JsonText& value);
  void finish(Handle job, const Finish& last);

  Peer& peer_;
  Inbox& inbox_;
  std::list<Job> running_;
  int64_t tokensMade_ = 0;
};

}  // namespace baton::lsp
