// Preloaded into Toolyard. On SIGURG it prints what its heap holds once the garbage is gone, which is what a leak makes grow.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

process.on("SIGURG", () => {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  console.log(`retained ${process.memoryUsage().heapUsed}`);
});
