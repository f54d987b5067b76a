import { DISTRACTORS } from "./distractors.ts";
import type { Script, World } from "./task.ts";
import * as make from "./tuning-servers.ts";

const billingWork: Script[] = [
  async (tools) => {
    const [{ id }] = (await tools.mcp__billing__search_customers({ query: "Hazel" })).data.customers;
    return (await tools.mcp__billing__list_invoices({ customer_id: id, status: "void", limit: 25 })).data.invoices
      .length;
  },
  async (tools) => [
    (await tools.mcp__billing__search_customers({})).data.customers.length,
    (await tools.mcp__billing__list_invoices({})).data.invoices[0].due_date,
  ],
];
const trackerWork: Script[] = [
  async (tools) => {
    const [{ key }] = (await tools.mcp__tracker__issue_search({ state: "closed", text: "typo" })).data.results;
    return (await tools.mcp__tracker__issue_assign({ key, login: "bo" })).data;
  },
  async (tools) => {
    const [{ key }] = (await tools.mcp__tracker__issue_search({ state: "closed", page: 2 })).data.results;
    return (await tools.mcp__tracker__issue_assign({ key, login: "ana" })).data;
  },
];
const crmWork: Script[] = [
  async (tools) =>
    (
      await tools.mcp__crm__getUser({
        userId: (await tools.mcp__crm__listDeals({ stage: "lost" })).data.data[0].ownerId,
      })
    ).data,
  async (tools) => [
    (await tools.mcp__crm__listDeals({ stage: "lead" })).data.meta,
    (await tools.mcp__crm__getUser({ userId: 71 })).data,
  ],
];

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const largest = <T>(values: T[], sizeOf: (value: T) => number) => values.toSorted((a, b) => sizeOf(b) - sizeOf(a))[0];

/** The tasks that Toolyard's wording and budgets may be tuned on. */
export const tuning: World = () => {
  const [billing, tracker, warehouse, logs, wiki, crm] = [
    make.billing(),
    make.tracker(),
    make.warehouse(),
    make.logs(),
    make.wiki(),
    make.crm(),
  ] as const;
  const cedar = billing.customers.find(({ name }) => name === "Cedar Labs");
  const open = tracker.issues.filter(({ state }) => state === "open");
  const orphans = open.filter(({ priority, assignee }) => priority === "urgent" && !assignee);
  const others = open.filter((issue) => !orphans.includes(issue));
  const othersBefore = JSON.stringify(others);
  const errors = logs.lines.filter(({ date, status }) => date === "2026-03-03" && status >= 500);
  const [worstPath, worstErrors] = largest([...Map.groupBy(errors, ({ path }) => path)], ([, lines]) => lines.length);
  const wonBy = (userId: number) =>
    sum(crm.deals.filter((deal) => deal.stage === "won" && deal.ownerId === userId).map(({ value }) => value));
  const seller = largest(crm.users, ({ userId }) => wonBy(userId));
  const proposal = largest(
    crm.deals.filter(({ stage }) => stage === "proposal"),
    ({ value }) => value,
  );
  const proposedTo = billing.customers.find(({ name }) => name === proposal.account);

  return {
    servers: [...[billing, tracker, warehouse, logs, wiki, crm].map(({ server }) => server), ...DISTRACTORS],
    tasks: [
      {
        name: "owed",
        prompt: "How much does Cedar Labs owe us on open invoices, in dollars and cents?",
        expected: [
          sum(
            billing.invoices
              .filter((each) => each.customer_id === cedar.id && each.status === "open")
              .map((each) => each.amount_cents),
          ) / 100,
        ],
        history: billingWork,
        solution: async (tools) => {
          const [{ id }] = (await tools.mcp__billing__search_customers({ query: "Cedar Labs" })).data.customers;
          let [cents, cursor] = [0, undefined];
          do {
            const { data } = await tools.mcp__billing__list_invoices({ customer_id: id, status: "open", cursor });
            for (const invoice of data.invoices) cents += invoice.amount_cents;
            cursor = data.next_cursor;
          } while (cursor);
          return cents / 100;
        },
      },
      {
        name: "workload",
        prompt: "How many open issues are assigned to chen, and how many open issues have no assignee?",
        expected: [
          open.filter(({ assignee }) => assignee?.login === "chen").length,
          open.filter(({ assignee }) => !assignee).length,
        ],
        history: trackerWork,
        solution: async (tools) => {
          const all = [];
          for (let page = 1, last = 1; page <= last; page++) {
            const { data } = await tools.mcp__tracker__issue_search({ state: "open", page });
            all.push(...data.results);
            last = data.total_pages;
          }
          return `${all.filter((each) => each.assignee?.login === "chen").length} and ${all.filter((each) => !each.assignee).length}`;
        },
      },
      {
        name: "triage",
        prompt:
          "Assign every open, urgent issue that has no assignee to dara. List only the keys of those that you assigned.",
        expected: orphans.map(({ key }) => key),
        candidates: /APP-\d+/g,
        isDone: () =>
          orphans.every(({ assignee }) => assignee?.login === "dara") && JSON.stringify(others) === othersBefore,
        history: trackerWork,
        solution: async (tools) => {
          const keys = [];
          for (let page = 1, last = 1; page <= last; page++) {
            const { data } = await tools.mcp__tracker__issue_search({ state: "open", page });
            for (const each of data.results) if (each.priority === "urgent" && !each.assignee) keys.push(each.key);
            last = data.total_pages;
          }
          for (const key of keys) await tools.mcp__tracker__issue_assign({ key, login: "dara" });
          return keys;
        },
      },
      {
        name: "reorder",
        prompt: "Which SKUs at the north warehouse are below their reorder level? List only those SKUs.",
        expected: warehouse.stock
          .filter((each) => each.site === "north" && each.onHand < each.reorderAt)
          .map(({ sku }) => sku),
        candidates: /SKU-\d+/g,
        history: [
          async (tools) => (await tools.mcp__warehouse__stock_report({ site: "south" })).data.match(/lamp/g).length,
          async (tools) => (await tools.mcp__warehouse__stock_report({ site: "south", page: 2 })).data,
        ],
        solution: async (tools) => {
          const skus = [];
          for (let page = 1, last = 1; page <= last; page++) {
            const { data } = await tools.mcp__warehouse__stock_report({ site: "north", page });
            for (const [, sku, has, level] of data.matchAll(/(SKU-\d+) \|.*\| (\d+) \| (\d+)/g))
              if (+has < +level) skus.push(sku);
            last = +/of (\d+)$/.exec(data)[1];
          }
          return skus;
        },
      },
      {
        name: "errors",
        prompt:
          "On 3 March 2026, which path of our web server had the most 5xx responses, and how many? Name only that path.",
        expected: [worstPath, worstErrors.length],
        candidates: /\/(?:cart|pay|search|login)/g,
        history: [
          async (tools) => (await tools.mcp__ops__fetch_access_log({ date: "2026-03-02" })).data.split("\n").length,
          async (tools) =>
            (await tools.mcp__ops__fetch_access_log({ date: "2026-03-04" })).data.match(/took=9\d\dms/g).length,
        ],
        solution: async (tools) => {
          const counts: Record<string, number> = {};
          const { data } = await tools.mcp__ops__fetch_access_log({ date: "2026-03-03" });
          for (const [, path] of data.matchAll(/(\S+) status=5/g)) counts[path] = (counts[path] ?? 0) + 1;
          return Object.entries(counts)
            .sort((a, b) => b[1] - a[1])[0]
            .join(" ");
        },
      },
      {
        name: "policy",
        prompt: "Under our current travel policy, what is the most that a hotel night in a capital city may cost?",
        expected: [185],
        history: [
          async (tools) =>
            (
              await tools.mcp__wiki__read_page({
                id: /pg-\d+/.exec((await tools.mcp__wiki__find_pages({ query: "laptop" })).data)[0],
              })
            ).data,
          async (tools) =>
            (
              await tools.mcp__wiki__read_page({
                id: /pg-\d+/.exec((await tools.mcp__wiki__find_pages({ query: "release" })).data)[0],
              })
            ).data,
        ],
        solution: async (tools) => {
          const [id] = /pg-\d+/.exec((await tools.mcp__wiki__find_pages({ query: "travel policy" })).data);
          return (await tools.mcp__wiki__read_page({ id })).data;
        },
      },
      {
        name: "top-seller",
        prompt: "Who on the sales team has won the most by total deal value? Give the full name and the total.",
        expected: [seller.fullName, wonBy(seller.userId)],
        history: crmWork,
        solution: async (tools) => {
          const totals: Record<string, number> = {};
          for (let offset = 0, total = 1; offset < total; offset += 15) {
            const { data } = await tools.mcp__crm__listDeals({ stage: "won", offset, count: 15 });
            for (const deal of data.data) totals[deal.ownerId] = (totals[deal.ownerId] ?? 0) + deal.value;
            total = data.meta.total;
          }
          const [id, total] = Object.entries(totals).sort((a, b) => b[1] - a[1])[0];
          return `${(await tools.mcp__crm__getUser({ userId: +id })).data.fullName} ${total}`;
        },
      },
      {
        name: "proposal",
        prompt:
          "Find our largest deal that is at the proposal stage. How many invoices has that account paid so far? Name the account too.",
        expected: [
          proposal.account,
          billing.invoices.filter((each) => each.customer_id === proposedTo.id && each.status === "paid").length,
        ],
        history: [...crmWork, ...billingWork],
        solution: async (tools) => {
          const deals = [];
          for (let total = 1; deals.length < total;) {
            const { data } = await tools.mcp__crm__listDeals({ stage: "proposal", offset: deals.length });
            deals.push(...data.data);
            total = data.meta.total;
          }
          const { account } = deals.sort((a, b) => b.value - a.value)[0];
          const [{ id }] = (await tools.mcp__billing__search_customers({ query: account })).data.customers;
          const { data } = await tools.mcp__billing__list_invoices({ customer_id: id, status: "paid", limit: 25 });
          return `${account} ${data.invoices.length}`;
        },
      },
    ],
  };
};
