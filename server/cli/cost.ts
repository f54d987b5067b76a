import type { Command } from "commander";

export function addCostCommand(program: Command): void {
  void program;
}
