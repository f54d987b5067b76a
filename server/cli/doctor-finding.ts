export interface Finding {
  /** Only a problem makes the command fail. */
  level: "ok" | "note" | "problem";
  message: string;
}
