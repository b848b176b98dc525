// Shares a window's time out among the sites, as the pieces of their profiles.
#pragma once

#include "analyzer/rules/profile.h"

// Fills in piece_ns and host_after. All of a copy's exposed time goes to PIECE_TRANSFER. Without a
// ledger, allocations are charged nothing.
void pieces_charge(struct profile *profiles, const struct model *model, const struct window *window,
                   const struct ledger *ledger);
