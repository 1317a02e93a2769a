#pragma once

#include "linking/activity.hpp"

namespace unknot::linking {

/// A bare spy.log has no threads or traces, and its messages and exceptions are in another file.
/// This ties them together, by values that both show and by time, wherever only one pairing fits.
void tie_bare_logs(Activity& activity);

}  // namespace unknot::linking
