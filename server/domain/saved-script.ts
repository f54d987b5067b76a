import { z } from "zod";

const PARAMETER_TYPES = ["string", "number", "boolean", "array", "object"] as const;

/** The gateway's and Toolyard's own tool names. */
const TAKEN_NAMES =
  /^(codemode|tool_search|tool_call|read_saved_result|read_mcp_resource|list_mcp_resources|list_mcp_resource_templates|read|write|edit|bash)$/;

export const savedScriptSchema = z.object({
  name: z
    .string()
    .regex(
      /^[A-Za-z][A-Za-z0-9_]{0,47}$/,
      "Use up to 48 letters, digits and _, starting with a letter, such as file_sizes.",
    )
    .refine((name) => !name.includes("__"), "Two underscores in a row are kept for servers' tools. Use one.")
    .refine((name) => !TAKEN_NAMES.test(name), "One of Toolyard's own tools has that name. Choose another."),
  description: z.string().trim().min(1, "Say what it does: a model finds it by these words.").max(2000),
  code: z
    .string()
    .min(1, "Write the script.")
    .max(256 * 1024),
  /** The script reads them from its `args` global. */
  parameters: z
    .array(
      z.object({
        name: z.string().regex(/^[A-Za-z][A-Za-z0-9_]{0,63}$/, "Use letters, digits and _, starting with a letter."),
        type: z.enum(PARAMETER_TYPES),
        description: z.string().max(1000),
        required: z.boolean(),
      }),
    )
    .max(50)
    .refine(
      (parameters) => new Set(parameters.map(({ name }) => name)).size === parameters.length,
      "Give each parameter its own name.",
    )
    .optional(),
  exposure: z.enum(["deferred", "direct", "hidden"]).optional(),
});

export type SavedScriptEdit = z.infer<typeof savedScriptSchema>;
export type SavedScript = Required<SavedScriptEdit>;
