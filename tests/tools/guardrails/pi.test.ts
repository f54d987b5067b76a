import { expect, test } from "vitest";
import { converseWithPi } from "../../support/pi.ts";
import { guardedYard } from "./yard.ts";

const yard = guardedYard();

test("the real Pi, connecting by itself, gets only the reading tools of a read-only server", async () => {
  const notes = await yard.addNotes({ readOnly: true }, { exposure: "direct" });
  const { declared } = await converseWithPi(yard.scratch, ["done"]);
  expect(declared[0].filter((name) => name.includes(notes.name))).toEqual([`mcp__${notes.name}__read_note`]);
});

test("the real Pi, going through Toolyard, waits past its own timeout and gives the model the reason", async () => {
  const options = {
    throughToolyard: true,
    approvals: [
      { tools: "wipe", action: "ask", panelOnly: true, waitSeconds: 8 },
      { tools: "*", action: "ask", panelOnly: true },
    ],
  };
  const notes = await yard.addNotes(options, { exposure: "direct", timeout: 6 });
  const calling = (name: string) => ({ tool: `mcp__${notes.name}__${name}`, args: {} });
  const denyIt = () => (
    void yard.waiting().then(([approval]) => yard.answer(approval, "deny", "Not today")),
    calling("add_note")
  );
  const { toolResults } = await converseWithPi(yard.scratch, [calling("wipe"), denyIt, "done"]);
  expect(toolResults).toEqual([
    expect.stringContaining("nobody answered within 8 s"),
    expect.stringContaining("Reason: Not today"),
  ]);
  expect(notes.calls()).toEqual([]);
});
