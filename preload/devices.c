#include "preload/devices.h"

#include "cupti/driver.h"
#include "preload/message.h"
#include "preload/process.h"

#include <stdatomic.h>

enum { MAX_DEVICES = 64 };

static _Atomic uint64_t used; // a bit for each device
static uint64_t described;

void devices_note_use(int id) {
    uint64_t bit = id >= 0 && id < MAX_DEVICES ? UINT64_C(1) << id : 0;
    if (bit & ~atomic_load_explicit(&used, memory_order_relaxed))
        used |= bit;
}

void devices_describe(void) {
    int version = used && !described ? driver_version() : 0;
    if (version)
        message_send_texts(MESSAGE_META, 0, version, META_DRIVER, "");
    for (int id = 0; id < MAX_DEVICES; id++) {
        struct device_description device;
        if ((used & ~described) >> id & 1 && driver_describe_device(id, &device) &&
            message_send(MESSAGE_DEVICE, &device, sizeof device, now_ns(), now_ns()))
            described |= UINT64_C(1) << id;
    }
}
