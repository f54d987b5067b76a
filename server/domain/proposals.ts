export const PI_RUNS_THE_FILE = "Pi already runs what is in the file. It does not wait for your choice.";

/** What else changes on accepting a file that no longer points at Toolyard. */
export const ENDS = {
  through:
    "If you accept, Through Toolyard is switched off, and this server's approval rules and pin no longer apply in Pi.",
  gateway: "If you accept, Pi connects to each server directly, and approval rules and pins no longer apply there.",
};
