import pLimit from "p-limit";
import { giveWay } from "../domain/large-json.ts";

const oneAtATime = pLimit(1);

/**
 * Starting a program holds up everybody's calls for some milliseconds. Of many that start at once, each therefore gets
 * its own turn of the event loop. A lone one goes on in the present turn.
 */
export function ownTurn(): Promise<void> {
  return new Promise((resolve) => void oneAtATime(() => (resolve(), giveWay())));
}
