#pragma once

#include "base/supervisor.h"

namespace edgewise {

/// Has Ctrl-C and a polite kill cancel the work, so that it removes its temporary files.
/// `supervisor` must last to the program's end.
void cancel_on_signals(Supervisor& supervisor);

/// If one has come, ends the program as it would have.
void die_if_signalled();

}  // namespace edgewise
