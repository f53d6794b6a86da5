// Every page against `millrace demo`, whose traffic and runs go on meanwhile.
import assert from "node:assert/strict";
import { test } from "node:test";
import { button, card, downloadCSV, open, runSQL, shows, tile, visit } from "./browser";
import { demo, html } from "./servers";

test("Explore is live, filters on a click, and keeps its state in the URL", () =>
  visit(demo, "", async (page) => {
    await shows(tile(page, "events"), /\d,\d{3}/);
    await tile(page, "events")
      .filter({ hasNotText: (await tile(page, "events").textContent()) ?? "" })
      .waitFor();
    await shows(card(page, "events over time"), /Batch.*Speed/);

    await button(card(page, "country"), /^Show all/).click();
    await button(card(page, "country"), /^IS /).click();
    await tile(page, "revenue").click();
    await button(page, "Compare").click();
    await page.getByLabel("Time zone").selectOption("Asia/Tokyo");
    await page.reload();
    await shows(tile(page, "revenue"), /^revenue12\.50.*from/);
    await shows(card(page, "revenue over time"), "Previous period");
    await shows(card(page, "Rows").getByRole("row"), /\+09:00.*12\.50/);
    assert.match(await downloadCSV(page), /^time,events,events_previous,.*\+09:00,1,.*,12\.50,/s);

    await button(page, "Remove the filter country IS").click();
    await shows(tile(page, "events"), /^events\d+,\d{3}/);
    await page.goBack();
    await shows(tile(page, "revenue"), /^revenue12\.50/);
  }));

test("every range is drawn, with a comparison", () =>
  visit(demo, "#/explore?compare=previous&metrics=error_pct,requests&view=pages", async (page) => {
    for (const range of ["15m", "1h", "24h", "7d", "30d", "1y", "all"]) {
      await page.getByLabel("Range", { exact: true }).selectOption(range);
      await page.locator(".chart canvas").waitFor();
    }
    await page.getByLabel("View", { exact: true }).selectOption("sales");
    await button(page, "Metrics 7/7").click();
    await page.getByRole("checkbox", { name: "events" }).uncheck();
    await card(page, "visitors over time").locator("canvas").waitFor();
  }));

test("HTML in a dimension's value shows as text", () =>
  visit(demo, "", async (page) => {
    await card(page, "device").getByText(html, { exact: true }).click();
    await shows(page.getByRole("group", { name: "Filters" }), html);
    await shows(tile(page, "orders"), /^orders1$/);
    assert.equal(await page.locator("main img, main b").count(), 0);
    await open(page, "SQL");
    await runSQL(page, "select device from shop where country = 'IS'");
    await shows(page.getByRole("cell"), html);
    assert.equal(await page.locator("main img, main b").count(), 0);
  }));

test("SQL names the view that served it, and marks an error's position", () =>
  visit(demo, "#/sql", async (page) => {
    await shows(page.locator("main"), "Served by the view sales");
    await page.getByRole("link", { name: "Newest events" }).click();
    await shows(card(page, "50 rows"), /Scanned [\d,]+ events/);
    await runSQL(page, "select '😀😀',\n  nope from shop");
    await shows(page.getByRole("alert"), 'there is no column "nope"');
    await shows(page.locator("mark"), /^nope$/);
  }));

test("Pipeline starts a run and shows the handoff", () =>
  visit(demo, "#/pipeline", async (page) => {
    await shows(card(page, "Speed layer"), /[1-9][\d,]* events past the cut/);
    await shows(card(page, "Log"), /[1-9][\d.]* events\/s/);
    await shows(card(page, "Master data"), /\d{3},\d{3} events/);
    const [started] = await Promise.all([
      page.waitForResponse((reply) => reply.request().method() === "POST"),
      button(page, "Start a run").click(),
    ]);
    const run = await fetch(`${demo.url}${started.headers().location}?wait=true`);
    const { snapshot } = (await run.json()) as { snapshot: number };
    await shows(
      card(page, "Runs")
        .getByRole("row")
        .filter({ has: page.getByRole("cell", { name: String(snapshot), exact: true }) }),
      "succeededrequest",
    );
    await shows(
      card(page, "Events by layer"),
      /the speed layer went from [\d,]+ events to [\d,]+\. The total (held|rose)/,
    );
  }));

test("Catalog searches, and traces lineage", () =>
  visit(demo, "#/catalog", async (page) => {
    await shows(card(page, "Fields").getByRole("row"), /geo\.country[\d.]+%/);
    await card(page, "Lineage").getByRole("link", { name: "sales" }).click();
    await page.mouse.move(0, 0);
    await card(page, "Metrics").waitFor();
    await card(page, "Lineage").getByTitle("amount").focus();
    await shows(page.locator(".node.lit"), "revenue");
    assert.deepEqual(await page.locator(".node.lit .name").allTextContents(), [
      "shop",
      "amount",
      "revenue",
      "avg_order",
      "largest_order",
    ]);
    await page.getByRole("searchbox").fill("no such thing");
    await shows(page.locator("main"), "Nothing matches");
    await page.getByRole("searchbox").fill("QUANTILE");
    await shows(page.getByRole("list", { name: "Datasets and views" }), /^pages viewmedian_ms, p95_ms$/);
    await card(page, "pages").getByRole("link", { name: "Explore" }).click();
    await card(page, "requests over time").waitFor();
  }));

test("the demo's incident shows among the rejects and the alerts", () =>
  visit(demo, "#/rejects", async (page) => {
    await shows(page.getByRole("listitem"), /^amount.*is not a number.*"amount":"49,90 EUR"/);
    await open(page, "Alerts");
    await shows(card(page, "History").getByRole("row"), /failing_pagefiringpage \/checkout/);
    await shows(card(page, "silence"), "no event has arrived for 1m");
  }));

test("every page fits a phone, in the theme that was chosen", () =>
  visit(
    demo,
    "",
    async (page) => {
      await button(page, "Use the light theme").click();
      await page.reload();
      await button(page, "Use the dark theme").waitFor();
      const landmarks = {
        Explore: "table",
        SQL: "table",
        Pipeline: "table",
        Catalog: "table",
        Rejects: "li pre",
        Alerts: "table",
      };
      for (const [title, landmark] of Object.entries(landmarks)) {
        await open(page, title);
        await shows(page.getByRole("heading", { level: 1 }), title === "Explore" ? "sales" : title);
        await page.locator(`main ${landmark}`).first().waitFor();
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, title);
      }
    },
    { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
  ));
