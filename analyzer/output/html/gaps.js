// Idle time by the pair of operations that it falls between, and by NVTX range.

import { h, leftOutNote, section } from "./dom.js";
import { counted, formatCount, formatShare, formatTime } from "./format.js";
import { devicesInOrder, splitBar } from "./ledger.js";
import { deviceName, expandable } from "./names.js";
import { Table } from "./table.js";

/** @import { PairSide, Report } from "./data.js" */

/** @param {PairSide} side */
function operation({ work, label, api, stackless }) {
  return [expandable(work ?? api ?? ""), label && !stackless && h("span", "muted", " · ", h("code", "", expandable(label)))];
}

/** @param {Report} report */
export function gapsSection(report) {
  const devices = devicesInOrder(report).filter((device) => device.gap_pairs.length);
  if (!devices.length) return null;
  const pairs = devices.flatMap((device) => device.gap_pairs.map((pair) => ({ ...pair, device: deviceName(report, device) })));
  const [{ gaps }] = devices;
  const leastNs = report.machine.least_gap_ns;
  const lead = [
    devices.length > 1 && `On ${deviceName(report, devices[0])}: `,
    `${counted(gaps.count, "gap")}, with a median of ${formatTime(gaps.median_ns)} and a 95th percentile of ${formatTime(gaps.p95_ns)}.`,
    leastNs !== null && leastNs > 0
      && ` Work that is queued ahead still leaves ${formatTime(leastNs)}, ${report.machine.calibrated ? "on this machine" : "by built-in figures"}.`,
  ];
  const table = new Table("Gaps by pair of operations", [
    { title: "GPU", value: (pair) => (devices.length > 1 ? pair.device : null), cell: (pair) => pair.device },
    { title: "From the end of", value: (pair) => pair.before.work, cell: (pair) => operation(pair.before) },
    { title: "To the start of", value: (pair) => pair.after.work, cell: (pair) => operation(pair.after) },
    { title: "Gaps", value: (pair) => pair.count, format: formatCount },
    { title: "Median", value: (pair) => pair.median_ns, format: formatTime },
    { title: "95th pct.", value: (pair) => pair.p95_ns, format: formatTime },
    { title: "Total", value: (pair) => pair.total_ns, format: formatTime },
  ], pairs);
  const leftOut = devices.reduce((sum, device) => sum + (device.left_out?.gap_pairs ?? 0), 0);
  return section("gaps", "Gaps", lead,
    h("div", "panel", table.node, leftOut > 0 && leftOutNote({ left_out: { pairs: leftOut } }, "pairs")));
}

/** @param {Report} report */
export function rangesSection(report) {
  if (!report.ranges.length) return null;
  /** @param {number | null} fraction */
  const format = (fraction) => formatShare(fraction, 1);
  const table = new Table("NVTX ranges", [
    { title: "Range", value: (range) => range.name, cell: (range) => expandable(range.name) },
    { title: "Ledger", value: (range) => range.idle_ns / range.window_ns, cell: (range) => splitBar(range, true) },
    { title: "Instances", value: (range) => range.instances, format: formatCount },
    { title: "Time", value: (range) => range.window_ns, format: formatTime },
    { title: "Kernels", value: (range) => range.kernel_ns / range.window_ns, format },
    { title: "Copies", value: (range) => range.copy_ns / range.window_ns, format },
    { title: "Idle", value: (range) => range.idle_ns / range.window_ns, format },
  ], report.ranges);
  const lead = [report.devices.length > 1 && "Times are summed over the GPUs. ", "For a report on one range, add ",
    h("code", "", "--range NAME"), "."];
  return section("ranges", "NVTX ranges", lead, h("div", "panel", table.node, leftOutNote(report, "ranges")));
}
