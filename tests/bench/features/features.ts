// FEATURES=masking,merge picks features, SCALES=1,10,100 the sizes, and CLOCK=cpu gives CPU time, for a busy machine.
import { chromium } from "@playwright/test";
import { CHROMIUM, NO_CHROMIUM } from "../../e2e/chromium.ts";
import { table } from "../measure.ts";
import { agentLogs } from "./agent-logs.ts";
import { confined } from "./confined.ts";
import { connect } from "./connect.ts";
import { laptop } from "./laptop.ts";
import { masking } from "./masking.ts";
import { merge } from "./merge.ts";
import { openapi } from "./openapi.ts";
import { sessions } from "./sessions.ts";
import { type Feature, figuresOf, UNIT } from "./stage.ts";

const FEATURES: Record<string, Feature> = { confined, sessions, masking, openapi, agentLogs, merge, connect, laptop };
const SCALES = (process.env.SCALES ?? "1,10").split(",").map(Number);

export async function benchFeatures() {
  const names = process.env.FEATURES?.split(",") ?? Object.keys(FEATURES);
  const unknown = names.find((name) => !Object.hasOwn(FEATURES, name));
  if (unknown) throw new Error(`There is no feature ${unknown}. Choose from: ${Object.keys(FEATURES).join(", ")}`);
  if (!CHROMIUM) throw new Error(NO_CHROMIUM);
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  const labels = SCALES.map((scale) => (scale === 1 ? "Usual size" : `${scale} times that`));
  const row = table("Features at size", [UNIT, ...labels, `Longest other call, at ${SCALES.at(-1)} times`]);
  try {
    for (const { title, size, run } of names.map((name) => FEATURES[name])) {
      const columns = [];
      for (const scale of SCALES) columns.push(await figuresOf(run, scale, browser));
      row(`**${title}**`, ...SCALES.map(size), "");
      for (const [name, { longestWait }] of columns.at(-1)!)
        row(name, ...columns.map((figures) => figures.get(name)!.ms), longestWait);
    }
  } finally {
    await browser.close();
  }
}
