import reactHooks from "eslint-plugin-react-hooks";
import tseslint from "typescript-eslint";

// A folder of server/ imports only from the folders after it. docs/architecture.md says what each is for.
const LAYERS = [
  "library.ts",
  "embed.ts",
  "cli",
  "main.ts",
  "assemble.ts",
  "http",
  "monitoring",
  "cost",
  "gateway",
  "links",
  "codemode",
  "models",
  "workspace",
  "guardrails",
  "catalog",
  "upstream",
  "oauth",
  "scopes",
  "accounts",
  "traces",
  "store",
  "agent-files",
  "formats",
  "search",
  "sandbox",
  "model",
];

const forbid = (...patterns) => ({ "@typescript-eslint/no-restricted-imports": ["error", { patterns }] });
const prisma = { regex: "^@prisma/|/store/generated", message: "Only server/store uses Prisma." };

const importOrder = LAYERS.slice(1).map((layer, index) => ({
  files: [layer.endsWith(".ts") ? `server/${layer}` : `server/${layer}/**`],
  rules: forbid(
    {
      regex: `^(\\.{1,2}/)+(${LAYERS.slice(0, index + 1).join("|")})(/|$)`,
      message: `server/${layer} may import only from the layers below it.`,
    },
    ...(layer === "store" ? [] : [prisma]),
    ...(layer === "model" ? [{ regex: "^node:(?!crypto$)", message: "server/model does no I/O." }] : []),
  ),
}));

export default tseslint.config(
  { ignores: ["dist", ".next", "next-env.d.ts", "server/store/generated*", "test-results"] },
  tseslint.configs.recommended,
  { rules: { eqeqeq: "error", "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }] } },
  {
    files: ["{app,server,prisma}/**/*.{ts,tsx}"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  // Hono infers the API's types from these functions' results.
  {
    files: ["server/http/routes/**", "server/http/api.ts"],
    rules: { "@typescript-eslint/explicit-function-return-type": "off" },
  },
  { files: ["tests/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
  importOrder,
  { files: ["app/**"], ...reactHooks.configs.flat.recommended },
  {
    files: ["app/**"],
    rules: forbid({
      regex: "/server/(?!model/)",
      allowTypeImports: true,
      message: "Pages import only server/model and the API's types.",
    }),
  },
);
