// A server with a token and few events, where each figure is known. The tests build on one another.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page, Route } from "playwright-core";
import { parseExact } from "../src/api/exact";
import type { Answer, View } from "../src/api/types";
import { ranges, select, type Selection } from "../src/explore/selection";
import { button, card, downloadCSV, open, runSQL, shows, tile, visit } from "./browser";
import { ledger, token } from "./servers";

const enter = (account: string, amount: string) =>
  ledger.post("/v1/datasets/ledger/events", `{"at":"2025-03-01T12:00:00Z","account":${account},"amount":${amount}}`);

async function signIn(page: Page, text = token) {
  await page.getByLabel("Token").fill(text);
  await page.getByLabel("Token").press("Enter");
}

/** Moves the page's clock on until it says Stale. A reply that was under way may put that off. */
async function turnsStale(page: Page) {
  const stale = page.locator(".heading").getByText("Stale");
  for (let i = 0; i < 100 && !(await stale.count()); i++) await page.clock.fastForward(21_000);
  await stale.waitFor();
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

test("a comparison has one shift, and the dates follow the URL", async () => {
  const dates = "#/explore?range=dates&compare=previous&from=2025-03-07&through=2025-03-09";
  await visit(ledger, `${dates}&step=1w`, async (page) => {
    await signIn(page);
    await shows(page.locator("main"), "Compared with 2025-02-28 through 2025-03-02, 1 week earlier.");
    await shows(tile(page, "total"), "from 9,007,199,254,741,000.30");
    await shows(card(page, "Rows").getByRole("cell"), /^9,007,199,254,741,000\.30$/);
    assert.match(await downloadCSV(page), /\n2025-03-03T00:00:00Z,,9007199254741000\.30,/);

    await page.getByLabel("Step", { exact: true }).selectOption("1mo");
    await page.getByLabel("From").fill("2025-03-02");
    await shows(page.locator("main"), "Compared with 2025-02-02 through 2025-02-09, 1 month earlier.");
    await page.goBack();
    await shows(page.locator("main"), "1 week earlier");
    assert.equal(await page.getByLabel("From").inputValue(), "2025-03-07");

    await page.goto(`${ledger.url}/#/explore?range=1y&step=1m`);
    await shows(page.locator("main footer"), /(1w|d) buckets/);
    assert.deepEqual(await page.getByLabel("Step", { exact: true }).locator("option").allTextContents(), [
      "Auto",
      "Day",
      "Week",
      "Month",
    ]);
  });
});

test("the server takes every comparison that is offered, in few buckets", async () => {
  const view = { name: "balances", metrics: [{ name: "total" }] } as View;
  const dates = ["from=2025-03-02", "from=2025-02-01&through=2025-02-28", "from=2025-01-01&through=2025-04-11"];
  for (const range of [
    ...[...ranges.keys()].filter((key) => ranges.get(key)?.period),
    ...dates.map((ends) => `dates&${ends}`),
  ]) {
    const choose = (step: string) =>
      select(view, new URLSearchParams(`compare=previous&zone=Europe/Berlin&range=${range}&step=${step}`)) as Selection;
    for (const [step] of choose("auto").steps) {
      const { meta } = parseExact<Answer>(await ledger.post("/v1/query", { ...choose(step).series, limit: 1 }));
      assert.ok(meta.total_rows <= 5100, `${range} by ${step} gives ${meta.total_rows} rows`);
    }
  }
});

test("an incomplete CSV says so in its name", () =>
  visit(ledger, "#/explore?range=all", async (page) => {
    await signIn(page);
    const save = async () => (await Promise.all([page.waitForEvent("download"), button(page, "CSV").click()]))[0];
    assert.equal((await save()).suggestedFilename(), "balances.csv");
    await page.route("**/v1/query", (route) =>
      route.request().headers().accept === "text/csv"
        ? route.fulfill({ body: "time\n", headers: { "Millrace-Missing": '"the speed layer"' } })
        : route.continue(),
    );
    assert.equal((await save()).suggestedFilename(), "balances-incomplete.csv");
  }));

test("an alert's decimals keep their digits, and a server that hangs turns it stale", () =>
  visit(ledger, "#/alerts", async (page) => {
    await page.clock.install();
    await page.reload();
    const since = new Date().toISOString();
    const firing = [{ values: { total: 6180.335 }, since }];
    const alerts = [{ name: "large", view: "balances", state: "firing", firing, history: [] }];
    let hangs = false;
    await page.route("**/v1/alerts", (route) => (hangs ? undefined : route.fulfill({ json: { alerts } })));
    await signIn(page);
    await shows(card(page, "large"), "total 6,180.335");
    hangs = true;
    await turnsStale(page);
    await page.clock.fastForward("03:00:00");
    await shows(card(page, "large"), "since 3 h ago");
  }));

test("a silent stream turns stale, and slow SQL is not cut off", () =>
  visit(ledger, "#/explore?range=all", async (page) => {
    await page.clock.install();
    await page.reload();
    await signIn(page);
    await shows(page.locator(".heading"), "Live");
    await page.route("**/v1/live?*", () => undefined);
    await turnsStale(page);
    await shows(page.getByRole("status"), /Stale since .* not answering/);

    const held = new Promise<Route>((resolve) => void page.route("**/v1/sql", resolve));
    await page.goto(`${ledger.url}/#/sql`);
    const route = await held;
    await page.clock.fastForward("10:00");
    await route.continue();
    await page.getByRole("table").waitFor();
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

test("the first range suits the view's grain and its last event", () => {
  const range = (grain: string, last_event_at: string) =>
    select({ name: "balances", grain, last_event_at, metrics: [{ name: "total" }] } as View, new URLSearchParams())
      ?.range;
  const now = new Date().toISOString();
  assert.deepEqual([range("1h", now), range("1d", now), range("1d", "2020-01-01T00:00:00Z")], ["3d", "30d", "all"]);
});
