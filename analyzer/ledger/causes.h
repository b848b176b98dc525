// Says why a device was idle: what the thread that ended the gap did meanwhile.
#pragma once

#include "analyzer/ledger/sweep.h"

struct causes;

// `sites` lies beside the model's sites, and gets their share of every gap. It may be NULL.
struct causes *causes_create(const struct model *model, struct site_idle *sites);
// This completes the sites' `previous_site`.
void causes_destroy(struct causes *causes);

// Explains the part of an idle piece that lies inside the span. They overlap.
struct gap causes_explain(struct causes *causes, const struct piece *idle, const struct span *span);
