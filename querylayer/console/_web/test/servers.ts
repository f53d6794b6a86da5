// The two servers that the tests visit. Both are up before the first test is declared.
import { start } from "./process";

export const demo = await start("demo", / snapshot \d/);

export const html = `<img src="/nothing" onerror="alert(1)"><b>bold</b>`;
const recently = new Date(Date.now() - 60_000).toISOString();
await demo.post("/v1/datasets/shop/events", {
  at: recently,
  action: "order",
  device: html,
  amount: 12.5,
  geo: { country: "IS" },
});

export const token = "a-token-for-the-console-tests";
const config = `
datasets:
  ledger:
    time: at
    schedule: manual
    fields: {account: int, amount: "decimal(18,2)"}
views:
  balances:
    dataset: ledger
    grain: 1d
    dimensions: [account]
    metrics: {total: sum(amount), largest: max(amount)}
alerts:
  bad_entries: {dataset: ledger, rejects: 1, window: 2s}
`;
export const ledger = await start("serve", /./, { config, token });
