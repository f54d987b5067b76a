// Tune nothing on these tasks or their servers. They show whether a gain on the others carries over.
import { DISTRACTORS } from "./distractors.ts";
import { day, found, integer, oneOf, pageSize, seeded, text, times, tool } from "./invented-server.ts";
import type { World } from "./task.ts";
import { crm, wiki } from "./tuning-servers.ts";

export const heldOut: World = () => {
  const { below, pick } = seeded(97);

  const tickets = times(110, (n) => ({
    number: 5000 + n,
    queue: pick(["shipping", "returns", "accounts"]),
    opened_on: day(n),
    satisfaction: pick([null, { score: 1 + below(5) }, { score: 1 + below(5) }]),
  }));
  const helpdesk = {
    name: "helpdesk",
    description: "Customer support tickets",
    tools: [
      tool(
        "list_tickets",
        "List support tickets.",
        { "queue?": oneOf("shipping", "returns", "accounts"), "page_size?": pageSize(10, 20), "page_token?": text() },
        ({ queue, page_size, page_token = "t0" }) => {
          const all = tickets.filter((each) => (queue ?? each.queue) === each.queue);
          const end = Number(page_token.slice(1)) + page_size;
          return {
            items: all.slice(end - page_size, end),
            paging: { ...(end < all.length && { next_page_token: `t${end}` }) },
          };
        },
      ),
      tool("get_ticket", "Get a ticket.", { number: integer() }, ({ number }) =>
        found(
          tickets.find((each) => each.number === number),
          "ticket",
        ),
      ),
      tool("reply_to_ticket", "Send the customer a reply.", { number: integer(), message: text() }),
      tool("merge_tickets", "Merge one ticket into another.", { source: integer(), target: integer() }),
    ],
  };

  const staff = times(24, (n) => ({
    id: `E${300 + n}`,
    name: `${["Ada", "Ben", "Cleo", "Dev", "Eva", "Finn"][n % 6]} ${["Moss", "Novak", "Ortiz", "Park"][(n % 4) ^ (n >= 12 ? 1 : 0)]}`,
    department: pick(["design", "finance", "support"]),
    left: below(60) / 2,
  }));
  const people = {
    name: "people",
    description: "Staff directory and leave",
    tools: [
      tool(
        "directory",
        "Show the employees of a department.",
        { department: text() },
        ({ department }) =>
          staff
            .flatMap((each) => (each.department === department.toLowerCase() ? `* ${each.name} [${each.id}]` : []))
            .join("\n") || "Nobody. The departments are design, finance and support.",
      ),
      tool("leave_balance", "Show an employee's leave for this year.", { employee_id: text() }, ({ employee_id }) => {
        const { left } = found(
          staff.find(({ id }) => id === employee_id),
          "employee",
        );
        return `allowance: 30 days\ntaken: ${30 - left} days\nremaining: ${left} days`;
      }),
      tool("request_leave", "Ask for leave.", { employee_id: text(), from: text(), to: text() }),
    ],
  };

  const runs = times(64, (n) => ({
    id: 880 - n,
    branch: pick(["main", "main", "next"]),
    result: pick(["passed", "passed", "failed"]),
    minutes: 3 + below(40),
  }));
  const builds = {
    name: "builds",
    description: "Continuous integration runs",
    tools: [
      tool(
        "pipeline_runs",
        "Show the runs of a branch, newest first.",
        { branch: text(), "before?": integer("Only runs with a lower number") },
        ({ branch, before = Infinity }) => {
          const all = runs.filter((each) => each.branch === branch && each.id < before);
          const rows = all.slice(0, 16).map((each) => `| ${each.id} | ${each.result} | ${each.minutes} min |`);
          return [
            "| Run | Result | Duration |",
            "| --- | --- | --- |",
            ...rows,
            ...(all.length > 16 ? ["", `_More: before=${all[15].id}_`] : []),
          ].join("\n");
        },
      ),
      tool("retry_run", "Start a run again.", { run: integer() }),
      tool("cancel_run", "Cancel a run.", { run: integer() }),
    ],
  };

  const rooms = times(14, (n) => ({
    roomId: `R${11 + n}`,
    seats: 2 + n + below(2) * 14,
    equipment: pick([["screen"], ["screen", "camera"], ["camera"], []]),
  }));
  const bookings: { roomId: string; date: string }[] = [];
  const facilities = {
    name: "facilities",
    description: "Meeting rooms and bookings",
    tools: [
      tool(
        "getAvailableRooms",
        "Get the rooms that are free on a day.",
        { date: { ...text(), format: "date" } },
        ({ date }) =>
          rooms.filter(({ roomId }) => !bookings.some((each) => each.roomId === roomId && each.date === date)),
      ),
      tool(
        "bookRoom",
        "Book a room for a whole day.",
        { roomId: text(), date: { ...text(), format: "date" } },
        ({ roomId, date }) => {
          found(
            rooms.find((each) => each.roomId === roomId),
            "room",
          );
          return { bookingId: bookings.push({ roomId, date }), roomId, date };
        },
      ),
      tool("reportFault", "Report something broken in a room.", { roomId: text(), description: text() }),
    ],
  };

  const rated = tickets.filter(({ queue, satisfaction }) => queue === "returns" && satisfaction);
  const [rested] = staff.filter(({ department }) => department === "design").sort((a, b) => b.left - a.left);
  const failed = runs.filter(({ branch, result }) => branch === "main" && result === "failed");
  const [room] = rooms
    .filter(({ seats, equipment }) => seats >= 8 && equipment.includes("camera"))
    .sort((a, b) => a.seats - b.seats);

  return {
    servers: [helpdesk, people, builds, facilities, crm().server, wiki().server, ...DISTRACTORS],
    tasks: [
      {
        name: "ratings",
        prompt:
          "How many tickets in the returns queue were rated by the customer, and how many of those scored 2 or lower?",
        expected: [rated.length, rated.filter(({ satisfaction }) => satisfaction.score <= 2).length],
        history: [
          async (tools) => (await tools.mcp__helpdesk__list_tickets({ queue: "shipping" })).data.items[0].opened_on,
          async (tools) =>
            (await tools.mcp__helpdesk__list_tickets({ queue: "accounts", page_size: 20 })).data.items.map(
              (each) => each.number,
            ),
        ],
        solution: async (tools) => {
          const scores = [];
          let page_token;
          do {
            const { data } = await tools.mcp__helpdesk__list_tickets({ queue: "returns", page_token });
            for (const each of data.items) if (each.satisfaction) scores.push(each.satisfaction.score);
            page_token = data.paging.next_page_token;
          } while (page_token);
          return `${scores.length} and ${scores.filter((score) => score <= 2).length}`;
        },
      },
      {
        name: "leave",
        prompt: "Who in the design department has the most leave remaining, and how many days?",
        expected: [rested.name, rested.left],
        history: [
          async (tools) =>
            (
              await tools.mcp__people__leave_balance({
                employee_id: /E\d+/.exec((await tools.mcp__people__directory({ department: "finance" })).data)[0],
              })
            ).data,
          async (tools) =>
            (
              await tools.mcp__people__leave_balance({
                employee_id: /E\d+/.exec((await tools.mcp__people__directory({ department: "support" })).data)[0],
              })
            ).data,
        ],
        solution: async (tools) => {
          const all = [];
          for (const [, name, employee_id] of (
            await tools.mcp__people__directory({ department: "design" })
          ).data.matchAll(/\* (.*) \[(.*)\]/g))
            all.push([
              name,
              +/remaining: (\S+)/.exec((await tools.mcp__people__leave_balance({ employee_id })).data)[1],
            ]);
          return all.sort((a, b) => b[1] - a[1])[0].join(" ");
        },
      },
      {
        name: "failed-builds",
        prompt: "Over all CI runs on main, how many failed, and how many minutes did the failed ones take together?",
        expected: [failed.length, failed.reduce((total, { minutes }) => total + minutes, 0)],
        history: [
          async (tools) => (await tools.mcp__builds__pipeline_runs({ branch: "next" })).data.split("\n")[2],
          async (tools) => (await tools.mcp__builds__pipeline_runs({ branch: "next", before: 850 })).data,
        ],
        solution: async (tools) => {
          let [count, minutes, before] = [0, 0, undefined];
          do {
            const { data } = await tools.mcp__builds__pipeline_runs({ branch: "main", before });
            for (const [, took] of data.matchAll(/failed \| (\d+)/g)) [count, minutes] = [count + 1, minutes + +took];
            before = Number(/before=(\d+)/.exec(data)?.[1]);
          } while (before);
          return `${count} and ${minutes}`;
        },
      },
      {
        name: "room",
        prompt:
          "Book the smallest free meeting room that has a camera and at least 8 seats for 12 May 2026. Which room is it?",
        expected: [room.roomId],
        isDone: () =>
          bookings
            .filter(({ date }) => date === "2026-05-12")
            .map(({ roomId }) => roomId)
            .join() === room.roomId,
        history: [
          async (tools) =>
            (
              await tools.mcp__facilities__bookRoom({
                roomId: (await tools.mcp__facilities__getAvailableRooms({ date: "2026-04-02" })).data[0].roomId,
                date: "2026-04-02",
              })
            ).data,
          async (tools) =>
            (
              await tools.mcp__facilities__bookRoom({
                roomId: (await tools.mcp__facilities__getAvailableRooms({ date: "2026-04-09" })).data.at(-1).roomId,
                date: "2026-04-09",
              })
            ).data,
        ],
        solution: async (tools) => {
          const { data } = await tools.mcp__facilities__getAvailableRooms({ date: "2026-05-12" });
          const [{ roomId }] = data
            .filter((each) => each.seats >= 8 && each.equipment.includes("camera"))
            .sort((a, b) => a.seats - b.seats);
          return (await tools.mcp__facilities__bookRoom({ roomId, date: "2026-05-12" })).data.roomId;
        },
      },
    ],
  };
};
