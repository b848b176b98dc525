#include "analyzer/ledger/ledger.h"

const char *cause_word(enum cause cause) {
    static const char *const words[CAUSE_COUNT] = {
        [CAUSE_COPY_CALL] = "copy-call",
        [CAUSE_LAUNCH_CALL] = "launch-call",
        [CAUSE_SYNC_CALL] = "sync-call",
        [CAUSE_ALLOCATION] = "allocation",
        [CAUSE_OTHER_CALL] = "other-call",
        [CAUSE_LOADING] = "loading",
        [CAUSE_HOST] = "host",
        [CAUSE_HOST_WAITING] = "host-waiting",
        [CAUSE_QUEUED] = "queued",
        [CAUSE_PROFILER] = "profiler",
        [CAUSE_UNKNOWN] = "unknown",
    };
    return words[cause];
}

enum cause cause_of_api(const struct api *api) {
    switch (api->action) {
    case API_COPY:
    case API_MEMSET:
        return CAUSE_COPY_CALL;
    case API_KERNEL:
    case API_GRAPH_LAUNCH:
    case API_HOST_FUNCTION:
        return CAUSE_LAUNCH_CALL;
    case API_WAIT_DEVICE:
    case API_WAIT_STREAM:
    case API_WAIT_EVENT:
    case API_QUERY_STREAM:
    case API_QUERY_EVENT:
        return CAUSE_SYNC_CALL;
    case API_ALLOC_DEVICE:
    case API_ALLOC_HOST:
    case API_ALLOC_MANAGED:
    case API_REGISTER:
    case API_FREE_DEVICE:
    case API_FREE_HOST:
    case API_UNREGISTER:
        return CAUSE_ALLOCATION;
    case API_LOAD:
        return CAUSE_LOADING;
    default:
        return CAUSE_OTHER_CALL;
    }
}
