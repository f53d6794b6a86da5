// A server with a token and few events, where each figure is known. The tests build on one another.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { button, card, downloadCSV, open, runSQL, shows, tile, visit } from "./browser";
import { ledger, token } from "./servers";

const enter = (account: string, amount: string) =>
  ledger.post("/v1/datasets/ledger/events", `{"at":"2025-03-01T12:00:00Z","account":${account},"amount":${amount}}`);

async function signIn(page: Page, text = token) {
  await page.getByLabel("Token").fill(text);
  await page.getByLabel("Token").press("Enter");
}

test("it asks for the token, and has empty states", () =>
  visit(ledger, "", async (page) => {
    await signIn(page, "wrong");
    await shows(page.getByRole("alert"), "refused that token");
    await signIn(page);
    await shows(page.locator("main"), "Nothing in this range");
    for (const [title, text] of [
      ["Pipeline", "No runs yet"],
      ["Rejects", "No rejects"],
      ["Alerts", "Nothing has fired"],
    ] as const) {
      await open(page, title);
      await shows(page.locator("main"), text);
    }
    await page.goto(`${ledger.url}/#/explore?zone=Nowhere/Land`);
    await shows(page.getByRole("alert"), "Nowhere/Land");
    await button(page, "Sign out").click();
    await page.getByLabel("Token").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  }));

test("numbers stay exact, and only sums are divided between the layers", async () => {
  await enter("9007199254740993", "9007199254740993.10");
  await ledger.post("/v1/datasets/ledger/runs", { wait: true });
  await enter("9007199254740993", "0.20");
  await enter("9007199254740992", "7.00"); // the same float, but another account
  await visit(
    ledger,
    "#/explore?range=all",
    async (page) => {
      await signIn(page);
      await button(card(page, "account"), /^9007199254740993 /).click();
      await shows(tile(page, "total"), "9,007,199,254,740,993.30");
      await shows(card(page, "Rows").getByRole("cell"), "9,007,199,254,740,993.30");
      assert.equal(
        await downloadCSV(page),
        "time,total,largest\n2025-03-01T00:00:00Z,9007199254740993.30,9007199254740993.10\n",
      );

      await page.getByRole("group", { name: "Chart of total" }).press("End");
      await shows(page.locator(".readout"), /Batch9,007,199,254,740,993\.10Speed0\.20$/);
      await tile(page, "largest").click();
      await page.getByRole("group", { name: "Chart of largest" }).press("End");
      await shows(page.locator(".readout"), /largest9,007,199,254,740,993\.10$/);
      await shows(card(page, "largest over time"), "Both layers, merged");

      await button(page, "Copy as curl").click();
      let command = "";
      while (!command.includes("/v1/query")) command = await page.evaluate(() => navigator.clipboard.readText());
      assert.ok(command.includes("$MILLRACE_TOKEN") && !command.includes(token), command);
      assert.match(await ledger.post("/v1/query", /-d '(.*)'$/.exec(command)?.[1]), /"total":9007199254740993\.30,/);

      await open(page, "SQL");
      await runSQL(page, "select max(account) as newest, min(amount) from ledger");
      await shows(page.getByRole("row"), /^90071992547409930\.20$/);
    },
    { viewport: { width: 1100, height: 1100 } },
  ); // so that nothing scrolls the chart under the pointer
});

test("rejects are paged, and an alert fires and resolves", () =>
  visit(ledger, "#/alerts", async (page) => {
    await signIn(page);
    await shows(card(page, "bad_entries"), /^bad_entriesok/);
    await ledger.post(
      "/v1/datasets/ledger/events?on_error=skip",
      Array.from({ length: 26 }, (_, i) => `<b>entry ${i}</b>\n`).join(""),
    );
    await shows(card(page, "History"), /resolved.*firingrejected \d+/);
    await open(page, "Rejects");
    await shows(page.getByRole("listitem"), "<b>entry 25</b>");
    await page.getByRole("link", { name: "Older" }).click();
    await shows(page.getByRole("listitem"), "<b>entry 0</b>");
    assert.equal(await page.getByRole("listitem").count(), 1);
  }));

test("it connects again by itself, and says when its figures are stale", () =>
  visit(ledger, "#/explore?range=all", async (page) => {
    await page.route("**/v1/live?*", (route) => route.abort());
    await signIn(page);
    await shows(page.getByRole("alert"), "Cannot reach the server");
    await page.unrouteAll({ behavior: "wait" });
    await shows(page.locator(".heading"), "Live");
    await enter("1", "1.00");
    await shows(tile(page, "total"), "9,007,199,254,741,001.30");
    await ledger.stop();
    await shows(page.getByRole("status"), /Stale since .* Cannot reach the server/);
    await shows(tile(page, "total"), "9,007,199,254,741,001.30");
  }));
