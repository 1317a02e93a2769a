#pragma once

// What the page's filter searches: names and data, never the prose about them.

#include "reports/phrases.hpp"

namespace unknot::reports::html {

/// Of a group: those of its example, and of its code.
TextRow terms_of(const Group& group);
TextRow terms_of(const VictimGroup& group);

TextRow terms_of(const Occurrence& occurrence);
TextRow terms_of(const LockWait& wait);
TextRow terms_of(const Finding& finding);

}  // namespace unknot::reports::html
