import { z } from "zod";
import { CHOICES } from "../domain/merge.ts";

/** A `Resolution`, as a request carries it. */
export const resolutionFields = {
  choices: z.record(z.string(), z.enum(CHOICES, "Choose ours, theirs or both.")).optional(),
  seen: z.string().optional(),
};

/** With `accepted`, an edit is saved only if it has no consequence besides these. */
export const acceptedField = { accepted: z.array(z.string()).optional() };
