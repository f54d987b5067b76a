// The task bench: what a whole task costs in Pi alone and through Toolyard. docs/cost.md has the method.
import { fork } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import { Argument, Command, Option } from "commander";
import { writeFile } from "../support/scratch.ts";
import { allTasks, findTask, newRunFolder, outcomeFile, SIDES, tableOf } from "./tasks/outcomes.ts";

const program = new Command("node tests/bench/tasks.ts").addOption(
  new Option("--runs <folder>", "where runs are kept").env("TASK_RUNS").default(join(tmpdir(), "toolyard-task-runs")),
);
const runs = (): string => program.opts().runs;

async function send(run: string, command: object) {
  const sent = request({ socketPath: join(runs(), run, "socket"), method: "POST", agent: false }).end(
    JSON.stringify(command),
  );
  const [response] = await once(sent, "response").catch(() => program.error(`No run called ${run} is going on.`));
  const answer = await text(response);
  if (response.statusCode !== 200) program.error(answer);
  console.log(answer);
}

program
  .command("list")
  .description("name the tasks")
  .action(() => {
    for (const { task, set } of allTasks()) console.log(`${task.name}\t${set}`);
  });

program
  .command("start <task>")
  .addArgument(new Argument("<side>").choices(Object.keys(SIDES)))
  .description("start a run by hand, and print its name and what the model gets")
  .action(async (task, side) => {
    findTask(task);
    const folder = newRunFolder(runs());
    const child = fork(join(import.meta.dirname, "tasks/by-hand.ts"), [folder, task, side], {
      detached: true,
      stdio: "ignore",
    });
    child.once("exit", (code) => code && program.error(`The run's process ended with ${code}.`));
    await once(child, "message");
    child.disconnect();
    child.unref();
    console.log(`RUN: ${basename(folder)}\n`);
    await send(basename(folder), { verb: "show" });
  });

program
  .command("show <run>")
  .description("print again what the model got last")
  .action((run) => send(run, { verb: "show" }));

program
  .command("call <run> <tool>")
  .description("call a tool, with its code on standard input, or else its arguments as JSON")
  .action(async (run, tool) => send(run, { verb: "reply", tool, input: await text(process.stdin) }));

program
  .command("answer <run>")
  .description("end a run with the answer on standard input")
  .action(async (run) => send(run, { verb: "reply", input: await text(process.stdin) }));

program
  .command("abandon <run>")
  .description("end a run without counting it")
  .action((run) => send(run, { verb: "abandon" }));

program
  .command("model <url> <model>")
  .description("run tasks with a model behind an OpenAI-compatible URL. Its key is read from MODEL_API_KEY")
  .option("--task <names...>", "all by default")
  .addOption(new Option("--side <sides...>").choices(Object.keys(SIDES)).default(Object.keys(SIDES)))
  .action(async (url, name, { task: tasks = allTasks().map(({ task }) => task.name), side: sides }) => {
    const { modelAt, runTask } = await import("./tasks/run-task.ts");
    const model = modelAt(url, name, process.env.MODEL_API_KEY);
    for (const task of tasks)
      for (const side of sides) {
        const outcome = await runTask(task, side, model);
        writeFile(outcomeFile(newRunFolder(runs())), outcome);
      }
    console.log(tableOf(runs()));
  });

program
  .command("table")
  .description("sum the finished runs")
  .action(() => console.log(tableOf(runs())));

await program.parseAsync().catch((error) => program.error(error.message));
