// Prints the seconds that each page of the console takes to show its figures, in a new tab with an empty cache.
import { closeBrowser, visit } from "../../../querylayer/console/_web/test/browser";

const { MILLRACE_SERVER: url, MILLRACE_TOKEN: token, EVENTS: events } = process.env;
const total = Number(events).toLocaleString("en-US");
const sql = encodeURIComponent("select count(*) from orders where quantity > 0");

// Each page's address, and the text that it must come to show, by selector.
const pages = {
  pipeline: ["#/pipeline", { '[aria-label="Master data"]': `${total} events` }],
  sql: [`#/sql?q=${sql}`, { td: events }],
  explore: ["#/explore?view=sales&range=all", { ".chart canvas": "", '[aria-label="Totals"]': total }],
};

/** Runs in the page, and gives its age at the first frame with the texts. Playwright's own waits poll too seldom. */
async function secondsUntil(texts) {
  const shown = ([selector, text]) => document.querySelector(selector)?.textContent.includes(text);
  while (!Object.entries(texts).every(shown)) {
    if (performance.now() > 30_000) throw new Error(`waited 30 s for ${JSON.stringify(texts)}`);
    await new Promise(requestAnimationFrame);
  }
  return performance.now() / 1000;
}

const seconds = {};
try {
  // The first visit warms the browser, and a later one replaces its time.
  for (const name of ["pipeline", ...Object.keys(pages)]) {
    const [path, texts] = pages[name];
    await visit({ url }, "healthz", async (page) => {
      if (token) await page.evaluate((token) => sessionStorage.setItem("millrace-token", token), token);
      await page.goto(`${url}/${path}`, { waitUntil: "commit" });
      seconds[name] = await page.evaluate(secondsUntil, texts);
    });
  }
} finally {
  await closeBrowser();
}
console.log(JSON.stringify(seconds));
