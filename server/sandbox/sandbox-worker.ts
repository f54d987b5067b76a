import { parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { messageOf } from "../domain/errors.ts";
import {
  type GuestEvent,
  type HostMessage,
  MAIL_SIGNAL,
  type Report,
  REST_SIGNAL,
  type Slice,
  STOP_SIGNAL,
  type WorkerMessage,
  type WorkerSettings,
} from "./protocol.ts";
import { VirtualMachine } from "./virtual-machine.ts";

/** A slice's first output is sent at once, so that it survives if the worker has to be terminated. */
const EAGER_OUTPUT_ITEMS = 32;
/** How long events may wait for the end of the slice, which sends them all in one message. */
const BATCH_MS = 2;
const RUN_BETWEEN_RESTS_MS = 3;

const settings: WorkerSettings = workerData;
const port = parentPort!;
let events: GuestEvent[] = [];
let outputItems = 0;
let reportedAt = 0;
let restedAt = 0;
let ended = false;
/** The VM is at its snapshot. */
let clean = false;

function post(message: WorkerMessage, transfer?: ArrayBuffer[]): void {
  port.postMessage(message, transfer);
}

/** The worker never returns to its event loop: an `ask` has to block anyway, and this wakes sooner. */
function receive(): HostMessage {
  for (;;) {
    const seen = Atomics.load(settings.signals, MAIL_SIGNAL);
    const received = receiveMessageOnPort(port);
    if (received) return received.message;
    Atomics.wait(settings.signals, MAIL_SIGNAL, seen);
  }
}

function report(usage?: Report["usage"]): void {
  post({ type: "report", events, exhausted: machine.internals.exhausted, usage });
  events = [];
  reportedAt = performance.now();
}

function reportIfDue(): void {
  if (events.length > 0 && performance.now() - reportedAt > BATCH_MS) report();
}

function emit(event: GuestEvent): void {
  events.push(event);
  if (event.kind === "finish" || event.kind === "limit") ended = true;
  // QuickJS polls by counting steps, so a script in slow built-ins may not poll again for minutes.
  if (ended || (event.kind === "output" && ++outputItems <= EAGER_OUTPUT_ITEMS)) report();
  else reportIfDue();
}

function ask(json: string): string {
  events.push({ kind: "ask", json });
  report();
  const message = receive();
  return message.type === "answer" ? message.json : "{}";
}

function restIfDue(): void {
  const percent = Atomics.load(settings.signals, REST_SIGNAL);
  if (percent === 0 || ended || performance.now() - restedAt < RUN_BETWEEN_RESTS_MS) return;
  Atomics.wait(settings.signals, STOP_SIGNAL, 0, (RUN_BETWEEN_RESTS_MS * percent) / 100);
  restedAt = performance.now();
}

function shouldStop(): boolean {
  reportIfDue();
  restIfDue();
  return ended || Atomics.load(settings.signals, STOP_SIGNAL) !== 0;
}

function runSlice({ park, start, image, replies }: Slice): void {
  const { internals, snapshot } = machine;
  if (park) {
    const parked = machine.capture();
    post({ type: "parked", image: parked }, [parked.pages.buffer]);
  }
  if ((start || image) && !clean) snapshot.restore();
  clean = ended = false;
  outputItems = 0;
  reportedAt = performance.now();
  if (image) machine.resume(image);
  if (start) machine.start(start.code, start.input, start.seed);
  // Emptied, or its texts would outlive the next message's arrival and then wait for a full collection.
  for (const reply of replies.splice(0)) {
    machine.deliver(reply);
    // The script may drop a long text before the next takes its memory.
    if (reply.texts) machine.drain();
    if (shouldStop()) break;
  }
  machine.drain();
  report({ imageBytes: snapshot.usedBytes, memoryBytes: internals.memoryBytes });
  // After the report, so that neither this script nor the next waits for it.
  if (ended) snapshot.restore();
  clean = ended;
}

const machine = await VirtualMachine.create(settings, { emit, ask, shouldStop });
post({ type: "ready", layout: machine.layout });
try {
  for (;;) {
    const message = receive();
    if (message.type === "slice") runSlice(message);
  }
} catch (error) {
  // An exception that crossed wasm leaves its stack pointer wrong, so this worker is done.
  events.push({ kind: "crash", message: messageOf(error) });
  report();
}
