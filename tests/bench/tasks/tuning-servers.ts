import { day, found, integer, oneOf, pageSize, seeded, text, times, tool } from "./invented-server.ts";

/** JSON, paged by a cursor, with amounts in cents. */
export function billing() {
  const { below, pick } = seeded(11);
  const names = ["Alder Foods", "Birch Freight", "Cedar Labs", "Elm Textiles", "Hazel Print", "Larch Marine"];
  const customers = names.map((name, n) => ({ id: `cus_${410 + n * 7}`, name, country: pick(["DE", "US", "ES"]) }));
  const invoices = times(130, (n) => {
    const status = pick(["paid", "paid", "open", "void"]);
    return {
      id: `inv_${1000 + n}`,
      customer_id: pick(customers).id,
      status,
      amount_cents: 2000 + below(90_000),
      due_date: day(n),
      paid_at: status === "paid" ? day(n - below(9)) : null,
    };
  });
  const tools = [
    tool(
      "list_invoices",
      "List invoices, oldest first. Results are paginated.",
      {
        "customer_id?": text(),
        "status?": oneOf("open", "paid", "void"),
        "limit?": pageSize(10, 25),
        "cursor?": text("From the previous page"),
      },
      ({ customer_id, status, limit, cursor = "c0" }) => {
        const all = invoices.filter(
          (each) => (customer_id ?? each.customer_id) === each.customer_id && (status ?? each.status) === each.status,
        );
        const end = Number(cursor.slice(1)) + limit;
        return { invoices: all.slice(end - limit, end), next_cursor: end < all.length ? `c${end}` : null };
      },
    ),
    tool("get_invoice", "Get one invoice.", { id: text() }, ({ id }) =>
      found(
        invoices.find((each) => each.id === id),
        "invoice",
      ),
    ),
    tool(
      "search_customers",
      "Find customers by name. Without a query, all are returned.",
      { "query?": text() },
      ({ query = "" }) => ({
        customers: customers.filter(({ name }) => name.toLowerCase().includes(query.toLowerCase())),
      }),
    ),
    tool("create_invoice", "Create a draft invoice for a customer.", {
      customer_id: text(),
      amount_cents: integer(),
      "due_date?": text(),
    }),
    tool("void_invoice", "Void an open invoice. This cannot be undone.", { id: text() }),
    tool("create_refund", "Refund a paid invoice, wholly or in part.", {
      invoice_id: text(),
      "amount_cents?": integer(),
    }),
  ];
  return { customers, invoices, server: { name: "billing", description: "Customers, invoices and refunds", tools } };
}

/** JSON, paged by number, with nested fields that may be null. */
export function tracker() {
  const { pick } = seeded(23);
  const issues = times(90, (n) => ({
    key: `APP-${100 + n}`,
    title: `${pick(["Crash in", "Slow", "Typo in", "Redesign"])} ${pick(["checkout", "login", "search", "export"])}`,
    state: pick(["open", "open", "closed"]),
    priority: pick(["low", "low", "normal", "normal", "urgent"]),
    assignee: pick([{ login: "ana" }, { login: "bo" }, { login: "chen" }, { login: "dara" }, null]),
  }));
  const issue = (key: string) =>
    found(
      issues.find((each) => each.key === key),
      "issue",
    );
  const tools = [
    tool(
      "issue_search",
      "Search issues. Returns 20 to a page.",
      {
        "text?": text("Words in the title"),
        "state?": oneOf("open", "closed"),
        "page?": { type: "integer", minimum: 1, default: 1 },
      },
      ({ text = "", state, page }) => {
        const all = issues.filter(
          (each) => each.title.toLowerCase().includes(text.toLowerCase()) && (state ?? each.state) === each.state,
        );
        return { results: all.slice(page * 20 - 20, page * 20), page, total_pages: Math.ceil(all.length / 20) };
      },
    ),
    tool("issue_get", "Get an issue by its key.", { key: text() }, ({ key }) => issue(key)),
    tool(
      "issue_assign",
      "Assign an issue to a person.",
      { key: text(), login: text() },
      ({ key, login }) => ((issue(key).assignee = { login }), `Assigned ${key} to ${login}.`),
    ),
    tool("issue_create", "Create an issue.", { title: text(), "priority?": oneOf("low", "normal", "urgent") }),
    tool("comment_add", "Add a comment to an issue.", { key: text(), body: text("Markdown") }),
    tool("sprint_list", "List the sprints.", {}, () => []),
  ];
  return { issues, server: { name: "tracker", description: "The team's issue tracker", tools } };
}

/** Markdown tables, paged by a last line. */
export function warehouse() {
  const { below, pick } = seeded(37);
  const stock = times(70, (n) => ({
    sku: `SKU-${2000 + n}`,
    item: `${pick(["Blue", "Steel", "Oak"])} ${pick(["mug", "lamp", "shelf"])}`,
    site: pick(["north", "south"]),
    onHand: below(200),
    reorderAt: 5 + below(25),
  }));
  const tools = [
    tool(
      "stock_report",
      "Report the stock levels of a site.",
      { site: oneOf("north", "south"), "page?": { type: "integer", minimum: 1, default: 1 } },
      ({ site, page }) => {
        const all = stock.filter((each) => each.site === site);
        const rows = all
          .slice(page * 15 - 15, page * 15)
          .map((each) => `| ${each.sku} | ${each.item} | ${each.onHand} | ${each.reorderAt} |`);
        return [
          `## Stock at ${site}`,
          "",
          "| SKU | Item | On hand | Reorder level |",
          "|---|---|---|---|",
          ...rows,
          "",
          `Page ${page} of ${Math.ceil(all.length / 15)}`,
        ].join("\n");
      },
    ),
    tool("adjust_stock", "Correct the count of an item.", { sku: text(), change: integer(), reason: text() }),
    tool("create_transfer", "Move stock between sites.", {
      sku: text(),
      quantity: integer(),
      to: oneOf("north", "south"),
    }),
    tool("list_suppliers", "List the suppliers.", {}, () => "- Alder Supply\n- Oak and Sons"),
  ];
  return { stock, server: { name: "warehouse", description: "Stock levels and transfers", tools } };
}

/** Plain text, too long to read. */
export function logs() {
  const { below, pick } = seeded(41);
  const lines = times(900, (n) => ({
    date: day(60 + Math.floor(n / 300)),
    time: new Date((n % 300) * 280_000).toISOString().slice(11, 19),
    path: pick(["/cart", "/pay", "/pay", "/search", "/login"]),
    status: pick([200, 200, 200, 200, 404, 500, 503]),
    ms: 20 + below(900),
  }));
  const tools = [
    tool(
      "fetch_access_log",
      "Fetch the web server's access log of one day.",
      { date: text("YYYY-MM-DD") },
      ({ date }) =>
        lines
          .flatMap((each) =>
            each.date === date ? `${date}T${each.time}Z GET ${each.path} status=${each.status} took=${each.ms}ms` : [],
          )
          .join("\n") || "No entries.",
    ),
    tool("list_monitors", "List the uptime monitors.", {}, () => "shop: up\napi: up"),
    tool("mute_monitor", "Silence a monitor for a while.", { name: text(), minutes: pageSize(30, 1440) }),
  ];
  return { lines, server: { name: "ops", description: "Web server logs and uptime monitors", tools } };
}

/** Markdown prose. */
export function wiki() {
  const pages = [
    [
      "Travel policy",
      "Book trains where the journey takes under five hours.\n\n## Hotels\n\nThe limit is 140 euros a night, or 185 euros in capital cities.",
    ],
    [
      "Travel policy (2023, archived)",
      "This page is no longer in force.\n\n## Hotels\n\nThe limit is 110 euros a night, or 150 euros in capital cities.",
    ],
    ["Onboarding", "Collect your laptop on the first day.\n\n## Accounts\n\nAsk the help desk."],
    ["Release checklist", "1. Freeze the branch.\n2. Run the tests.\n3. Tag the release."],
  ].map(([title, body], n) => ({ id: `pg-${31 + n * 3}`, title, body }));
  const tools = [
    tool(
      "find_pages",
      "Full-text search of the wiki.",
      { query: text() },
      ({ query }) =>
        pages
          .filter(({ title, body }) =>
            query
              .toLowerCase()
              .split(/\W+/)
              .some((word) => word.length > 3 && `${title} ${body}`.toLowerCase().includes(word)),
          )
          .map(({ id, title }) => `- **${title}** (id: ${id})`)
          .join("\n") || "No pages found.",
    ),
    tool("read_page", "Read a page as Markdown.", { id: text() }, ({ id }) => {
      const { title, body } = found(
        pages.find((each) => each.id === id),
        "page",
      );
      return `# ${title}\n\n${body}`;
    }),
    tool("create_page", "Create a page.", { title: text(), body: text("Markdown"), "parent_id?": text() }),
    tool("page_history", "List the edits of a page.", { id: text() }, () => "No edits."),
  ];
  return { server: { name: "wiki", description: "The company wiki: policies and how-tos", tools } };
}

/** JSON in camel case, paged by offset, with ids beyond 2^53. */
export function crm() {
  const { below, pick } = seeded(53);
  const users = ["Ines Duarte", "Jon Berg", "Mei Tanaka", "Omar Said"].map((fullName, n) => ({
    userId: 70 + n,
    fullName,
  }));
  const deals = times(75, (n) => ({
    dealId: JSON.rawJSON(String(9007199254741001n + BigInt(n * 2))),
    account: pick(["Alder Foods", "Birch Freight", "Cedar Labs", "Elm Textiles"]),
    stage: pick(["lead", "proposal", "won", "lost"]),
    value: 500 + below(400) * 50 + n,
    ownerId: pick(users).userId,
  }));
  const tools = [
    tool(
      "listDeals",
      "List deals with their stage, value in euros and owner.",
      { "stage?": oneOf("lead", "proposal", "won", "lost"), "offset?": integer(), "count?": pageSize(10, 15) },
      ({ stage, offset = 0, count }) => {
        const all = deals.filter((each) => (stage ?? each.stage) === each.stage);
        return { data: all.slice(offset, offset + count), meta: { offset, total: all.length } };
      },
    ),
    tool("getUser", "Get a member of the sales team.", { userId: integer() }, ({ userId }) =>
      found(
        users.find((each) => each.userId === userId),
        "user",
      ),
    ),
    tool("updateDeal", "Change a deal's stage or value.", { dealId: integer(), "stage?": text(), "value?": integer() }),
    tool("logActivity", "Record a call or a meeting on a deal.", { dealId: integer(), note: text() }),
  ];
  return { users, deals, server: { name: "crm", description: "Sales deals and their owners", tools } };
}
