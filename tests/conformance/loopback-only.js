// Preload (`node --import`) for outside programs that call `listen(port)` with no host, which would open every interface.
import { Server } from "node:net";

const LOOPBACK = "127.0.0.1";
const listen = Server.prototype.listen;

Server.prototype.listen = function (...given) {
  const [first] = given;
  const callbacks = given.filter((argument) => typeof argument === "function");
  if (typeof first === "object" && first !== null) {
    return listen.call(this, "port" in first ? { ...first, host: LOOPBACK } : first, ...callbacks);
  }
  const port = typeof first === "function" ? 0 : Number(first ?? 0);
  // Not a number: the path of a socket file.
  if (Number.isNaN(port)) return listen.apply(this, given);
  // Naming a host makes Node look it up and bind a tick later, but these programs read `address()` at once.
  this._listen2(LOOPBACK, port, 4);
  for (const callback of callbacks) this.once("listening", callback);
  return this;
};
