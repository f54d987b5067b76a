const $defs = {
  size: { enum: ["small", "large"] },
  line: {
    type: "object",
    properties: { sku: { type: "string" }, size: { $ref: "#/$defs/size" } },
    required: ["sku", "size"],
  },
};
const lines = { type: "array", items: { $ref: "#/$defs/line" } };

/** A tool with nested objects, references, a union and an output schema. */
export const ORDER_TOOL = {
  name: "place-order",
  description: "Places an order.",
  inputSchema: {
    type: "object",
    $defs,
    properties: {
      lines,
      address: { type: "object", properties: { city: { type: "string" }, "is-home": { type: "boolean" } } },
      speed: { description: "How soon it arrives", anyOf: [{ const: "normal" }, { const: "express" }, { const: 0 }] },
    },
    required: ["lines"],
  },
  outputSchema: { type: "object", $defs, properties: { "order-id": { type: "string" }, lines } },
};
