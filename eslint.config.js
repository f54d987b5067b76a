import { readFileSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import reactHooks from "eslint-plugin-react-hooks";
import ts from "typescript";
import tseslint from "typescript-eslint";

// A part of server/ imports only from the parts after it. docs/architecture.md says what each is for.
const LAYERS = [
  ...["library.ts", "cli", "host", "api", "gateway"],
  ...["agents", "agents/connect", "agents/sync", "agents/logs", "agents/formats", "agents/agents.ts"],
  ...["agents/pi", "agents/windsurf", "agents/claude-code", "agents/claude-desktop", "agents/codex", "agents/cursor"],
  ...["agents/gemini", "agents/opencode", "agents/vscode", "agents/zed", "agents/kit"],
  ...["tools", "tools/servers", "tools/cost", "tools/presentation", "tools/codemode", "tools/ai-providers"],
  ...["tools/workspace", "tools/guardrails", "tools/catalog", "tools/usage", "tools/search"],
  ...["upstream", "upstream/oauth", "upstream/network", "team", "team/scopes", "team/accounts"],
  ...["traces", "store", "files", "sandbox", "domain"],
];

const IMPORTS = "ImportDeclaration, ImportExpression, TSImportType, ExportAllDeclaration, ExportNamedDeclaration";
const SERVER = join(import.meta.dirname, "server");
const layerOf = (file) => LAYERS.findLastIndex((layer) => `${relative(SERVER, file)}/`.startsWith(`${layer}/`));

/** Refuses an import from a higher layer or from outside server/, also one of types alone or one made on first use. */
const layerOrder = {
  create(context) {
    const from = layerOf(context.filename);
    const check = ({ source }) => {
      const path = source?.value ?? source?.quasis?.[0].value.cooked;
      if (!path?.startsWith(".") || path.endsWith("/package.json")) return;
      const to = layerOf(join(dirname(context.filename), path));
      if (to < from) context.report({ node: source, message: `${LAYERS[from]} lies below ${LAYERS[to] ?? path}.` });
    };
    return {
      Program: (node) => from < 0 && context.report({ node, message: "Give this folder its place in LAYERS." }),
      [IMPORTS]: check,
    };
  },
};

const importLists = new Map();

/** The files that one imports, also for types alone or on first use. */
function importsOf(file) {
  const changedAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  if (changedAt === undefined) return [];
  if (importLists.get(file)?.changedAt !== changedAt) {
    const names = ts.preProcessFile(readFileSync(file, "utf8")).importedFiles.map(({ fileName }) => fileName);
    const files = names.filter((name) => name.startsWith(".") && !name.includes("/generated"));
    importLists.set(file, { changedAt, files: files.map((name) => join(dirname(file), name)) });
  }
  return importLists.get(file).files;
}

/** Refuses an import that leads back to the file that makes it. */
const noCircles = {
  create(context) {
    const seen = new Set();
    const wayBack = (file) => {
      if (file === context.filename) return [file];
      if (seen.has(file)) return undefined;
      seen.add(file);
      const rest = importsOf(file).values().map(wayBack).find(Boolean);
      return rest && [file, ...rest];
    };
    return {
      [IMPORTS]({ source }) {
        const way = source?.value?.startsWith(".") && wayBack(join(dirname(context.filename), source.value));
        const names = way && way.map((file) => relative(SERVER, file));
        if (names) context.report({ node: source, message: `This import makes a circle: ${names.join(" > ")}.` });
      },
    };
  },
};

const forbid = (...patterns) => ({ "@typescript-eslint/no-restricted-imports": ["error", { patterns }] });
const prisma = { regex: "^@prisma/|/store/generated", message: "Only server/store uses Prisma." };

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
  // The API's types and each area's are inferred from these functions' results.
  {
    files: ["server/api/routes/**", "server/api/api.ts", "server/*/assemble-*.ts"],
    rules: { "@typescript-eslint/explicit-function-return-type": "off" },
  },
  { files: ["tests/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
  {
    files: ["server/*/**/*.ts", "server/library.ts"],
    plugins: { toolyard: { rules: { "layer-order": layerOrder, "no-circles": noCircles } } },
    rules: { "toolyard/layer-order": "error", "toolyard/no-circles": "error" },
  },
  { files: ["server/**"], ignores: ["server/store/**"], rules: forbid(prisma) },
  {
    files: ["server/domain/**"],
    rules: forbid(prisma, { regex: "^node:(?!crypto$)", message: "server/domain does no I/O." }),
  },
  { files: ["app/**"], ...reactHooks.configs.flat.recommended },
  {
    files: ["app/**"],
    rules: forbid({
      regex: "/server/(?!domain/)",
      allowTypeImports: true,
      message: "Pages import only server/domain and the API's types.",
    }),
  },
);
