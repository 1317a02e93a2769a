#pragma once

#include "reports/formats.hpp"

namespace unknot::reports {

std::string deadlock_as_text(const Deadlock& deadlock, std::size_t position, const Style& style);
std::string analysis_as_text(const Analysis& analysis, const Style& style);
std::string proof_as_text(const Proof& proof, const Style& style);
std::string lint_as_text(const Lint& lint, const Style& style);

std::string deadlock_as_json(const Deadlock& deadlock, std::size_t position, const Style& style);
std::string analysis_as_json(const Analysis& analysis, const Style& style);
std::string proof_as_json(const Proof& proof, const Style& style);
std::string lint_as_json(const Lint& lint, const Style& style);
std::string page_as_json(std::string_view id, std::string_view text);

std::string deadlock_as_ndjson(const Deadlock& deadlock, std::size_t position, const Style& style);
std::string lint_as_ndjson(const Lint& lint, const Style& style);

std::string analysis_as_html(const Analysis& analysis, const Style& style);
std::string proof_as_html(const Proof& proof, const Style& style);
std::string lint_as_html(const Lint& lint, const Style& style);

std::string analysis_as_markdown(const Analysis& analysis, const Style& style);
std::string proof_as_markdown(const Proof& proof, const Style& style);
std::string lint_as_markdown(const Lint& lint, const Style& style);

std::string analysis_as_junit(const Analysis& analysis, const Style& style);
std::string proof_as_junit(const Proof& proof, const Style& style);
std::string lint_as_junit(const Lint& lint, const Style& style);

std::string analysis_as_sarif(const Analysis& analysis, const Style& style);
std::string lint_as_sarif(const Lint& lint, const Style& style);

std::string analysis_as_dot(const Analysis& analysis, const Style& style);

std::string deadlock_as_tsv(const Deadlock& deadlock, std::size_t position, const Style& style);
std::string analysis_as_tsv(const Analysis& analysis, const Style& style);

std::string lock_wait_as_text(const LockWait& wait, const Style& style);
std::string lock_wait_as_ndjson(const LockWait& wait, const Style& style);
std::string lock_wait_as_tsv(const LockWait& wait, const Style& style);

std::string plan_as_text(const FixPlan& plan, const Style& style);
std::string plan_as_json(const FixPlan& plan, const Style& style);
std::string plan_as_html(const FixPlan& plan, const Style& style);
std::string plan_as_markdown(const FixPlan& plan, const Style& style);

std::string locks_as_text(const LockListing& listing, const Style& style);
std::string locks_as_json(const LockListing& listing, const Style& style);

}  // namespace unknot::reports
