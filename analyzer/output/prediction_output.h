// A prediction as text and as JSON.
#pragma once

#include "analyzer/output/json_values.h"
#include "analyzer/output/terminal.h"
#include "analyzer/report/prediction.h"

void prediction_write_text(const struct prediction *prediction, struct terminal *out);
json_t *json_of_prediction(const struct prediction *prediction);
