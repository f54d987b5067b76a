import type { Command } from "commander";

export function addLoginCommands(program: Command): void {
  void program;
}
