// Real Chromium, and the checks that hold for every visit.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import type { Server } from "./process";

/** Longer than the demo's cycle of incidents. Only a test that fails waits so long. */
const patienceMs = 120_000;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});

export const closeBrowser = () => browser.close();

/** Opens a page and takes the steps. No script may fail, break the page's policy, or call another origin. */
export async function visit(
  server: Server,
  path: string,
  steps: (page: Page) => Promise<void>,
  options: BrowserContextOptions = {},
) {
  const context = await browser.newContext({
    timezoneId: "UTC",
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  context.setDefaultTimeout(patienceMs);
  const faults: string[] = [];
  context.on(
    "request",
    (request) => new URL(request.url()).origin !== server.url && faults.push(`a request to ${request.url()}`),
  );
  context.on("weberror", (error) => faults.push(String(error.error().stack)));
  context.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  context.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  const page = await context.newPage();
  try {
    await page.goto(`${server.url}/${path}`);
    await steps(page);
  } catch (cause) {
    throw new Error(`${faults.join("\n")}\n${page.url()} shows:\n${await page.locator("body").innerText()}`, { cause });
  } finally {
    await context.close();
  }
  assert.deepEqual(faults, []);
}

/** Waits until the locator has an element with the text. */
export const shows = (locator: Locator, hasText: string | RegExp) => locator.filter({ hasText }).first().waitFor();

export const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });
export const tile = (page: Page, metric: string) =>
  button(page.getByRole("group", { name: "Totals" }), new RegExp(`^${metric} `));
export const open = (page: Page, title: string) =>
  page.getByRole("navigation").getByRole("link", { name: title }).click();

export async function downloadCSV(page: Page): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "CSV").click()]);
  return readFileSync(await download.path(), "utf8");
}

export async function runSQL(page: Page, text: string): Promise<void> {
  await page.getByLabel("SQL statement").fill(text);
  await page.getByLabel("SQL statement").press("Control+Enter");
}
