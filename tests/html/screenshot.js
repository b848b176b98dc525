// Photographs the top of a report, down to its first finding: node screenshot.js PAGE.html OUT.png

import { pathToFileURL } from "node:url";
import { drawn, launchBrowser } from "./browser.js";

const WIDTH_PX = 1168;
const MARGIN_PX = 11; // just short of the next card

const [report, path] = process.argv.slice(2);
const browser = await launchBrowser();
const page = await browser.newPage({
  viewport: { width: WIDTH_PX, height: 800 },
  colorScheme: "light",
});
await page.goto(pathToFileURL(report).href);
await drawn(page);
const bottom = await page
  .locator("#finding-1")
  .evaluate((card) => card.getBoundingClientRect().bottom);
await page.screenshot({
  path,
  fullPage: true,
  clip: { x: 0, y: 0, width: WIDTH_PX, height: bottom + MARGIN_PX },
});
await browser.close();
