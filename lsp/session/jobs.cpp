#include "lsp/session/jobs.h"

#include <exception>

#include "core/support/strings.h"

namespace baton::lsp {

void Jobs::stop() {
  cancelAll();
  for (Job& job : running_) job.thread.join();
}

void Jobs::start(const JsonText& id, std::string title, const JsonText& token, Work work, std::string key) {
  for (Job& job : running_) {
    if (!key.empty() && job.key == key && !job.cancellation.requested()) return job.requests.push_back(id);
  }
  const auto job = running_.emplace(running_.end());
  job->requests = {id};
  job->key = std::move(key);
  job->title = std::move(title);
  job->token = token;
  job->thread = std::thread([this, job, work = std::move(work)] {
    Finish last;
    try {
      last = work(job->cancellation);
    } catch (...) {
      last = [thrown = std::current_exception()]() -> JsonText { std::rethrow_exception(thrown); };
    }
    inbox_.post([this, job, last = std::move(last)] { finish(job, last); });
  });
  if (!job->title.empty()) announce(*job);
}

void Jobs::announce(Job& job) {
  if (!job.token.isNull()) return beginProgress(job.token);
  if (!peer_.capabilities.showsProgress) return;
  job.token = strFormat("baton/{}", ++tokensMade_);
  peer_.ask("window/workDoneProgress/create", JsonText::object({{"token", job.token}}),
            [this, token = job.token](const Json& response) {
              if (!response.has("error")) beginProgress(token);
            });
}

void Jobs::beginProgress(const JsonText& token) {
  for (Job& job : running_) {
    if (job.token.str() != token.str()) continue;
    job.showsProgress = true;
    reportProgress(job, JsonText::object({{"kind", "begin"}, {"title", job.title}, {"cancellable", true}}));
  }
}

void Jobs::reportProgress(const Job& job, const JsonText& value) {
  peer_.connection.notify("$/progress", JsonText::object({{"token", job.token}, {"value", value}}));
}

void Jobs::finish(Handle job, const Finish& last) {
  job->thread.join();
  if (job->showsProgress) reportProgress(*job, JsonText::object({{"kind", "end"}}));
  std::optional<JsonText> result;
  for (const JsonText& id : job->requests) {
    peer_.guard(id, [&] {
      if (job->cancellation.requested())
        throw RpcError(RpcCode::RequestCancelled, "the request was cancelled");
      if (!result) result = last();
      peer_.connection.reply(id, *result);
    });
  }
  running_.erase(job);
}

void Jobs::cancelRequest(const JsonText& id) {
  for (Job& job : running_) {
    for (const JsonText& request : job.requests) {
      if (request.str() == id.str()) job.cancellation.request();
    }
  }
}

void Jobs::cancelProgress(const JsonText& token) {
  for (Job& job : running_) {
    if (job.token.str() == token.str()) job.cancellation.request();
  }
}

void Jobs::cancelAll() {
  for (Job& job : running_) job.cancellation.request();
}

}  // namespace baton::lsp
