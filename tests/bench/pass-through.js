// The floor: node:http in front of one stdio server, with no sign-in, rules or traces. node pass-through.js PORT COMMAND...
import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

const [port, command, ...args] = process.argv.slice(2);
const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
const waiting = new Map();
let lastId = 0;

createInterface({ input: server.stdout }).on("line", (line) => {
  const answer = JSON.parse(line);
  const { id, response } = waiting.get(answer.id);
  waiting.delete(answer.id);
  response.setHeader("content-type", "application/json").end(JSON.stringify({ ...answer, id }));
});

createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const message = JSON.parse(Buffer.concat(chunks).toString());
    if (message.id === undefined) return response.writeHead(202).end();
    waiting.set(++lastId, { id: message.id, response });
    server.stdin.write(`${JSON.stringify({ ...message, id: lastId })}\n`);
  });
}).listen(Number(port), "127.0.0.1");
