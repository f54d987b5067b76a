export const PI_RUNS_THE_FILE = "Pi already runs what is in the file. It does not wait for your choice.";

/** What else changes on accepting a file that no longer points at Toolyard. */
export const ENDS = {
  through: "Accepting switches Through Toolyard off, so Pi goes past this server's approval rules and pin.",
  gateway: "Accepting switches the file to an entry per server, so Pi goes past approval rules and pins.",
};
